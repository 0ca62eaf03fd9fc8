"""The launch files' arguments, and the environment of the demo. Neither needs ROS."""

import os
import subprocess
import sys

import pytest

from depth_fg_seg.host.config_files import config_folder
from depth_fg_seg.parameters import DECLARATIONS
from depth_fg_seg.ros.isolation import command_to_join, isolate, isolated
from depth_fg_seg.ros.launch_settings import fixed_frame, mistakes, player_options, take, values_of, without

NOTHING = dict.fromkeys([*DECLARATIONS, "camera", "params_file", "use_sim_time", "fixed_frame"], "")


def test_a_second_include_gets_nothing_from_the_first():
    shared = {"use_sim_time": "true", "method": "mog"}
    configurations = NOTHING | shared | {"model_path": "front.model", "camera": "zed", "learning": "false"}
    assert take(configurations, NOTHING, ["method:=mog"])["model_path"] == "front.model"
    assert configurations["model_path"] == "front.model"  # the including file may still read it
    configurations["camera"] = "zed"
    assert take(configurations, NOTHING, ["method:=mog"]) == NOTHING | shared | {"camera": "zed"}


def test_a_mistyped_argument_is_named_and_those_of_other_files_are_not():
    typed = ["lerning:=false", "learning:=true", "cell.max_height:=1", "camera_name:=a", "align_depth.enable:=true"]
    assert list(mistakes(typed, NOTHING)) == [
        "lerning:= is ignored: do you mean learning:=?",
        "cell.max_height:= is ignored: the settings of a zone go into params_file",
    ]


def test_arguments_get_the_types_of_their_parameters():
    given = NOTHING | {"learning": "false", "max_depth": "4", "odom_frame": "7", "use_sim_time": "True"}
    assert values_of(given) == {"learning": False, "max_depth": 4.0, "odom_frame": "7", "use_sim_time": True}


def test_an_argument_leaves_every_section_of_the_file_and_the_rest_stays_as_typed(tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        "/**:\n  ros__parameters: {method: mog}\n"
        "method:\n  depth_fg_seg:\n    ros__parameters:\n      method: mog\n      a: 1e-3\n      b: '7'\n"
    )
    assert without(file, ["method"]).split() == [
        "method:",
        "depth_fg_seg:",
        "ros__parameters:",
        "a:",
        "1e-3",
        "b:",
        "'7'",
    ]
    assert without(file, ["method", "a", "b"]) == ""


def test_the_player_gets_the_preset_under_the_file_under_the_arguments(tmp_path):
    (file := tmp_path / "a.yaml").write_text("depth_fg_seg:\n  ros__parameters: {color_topic: a, camera_namespace: b}")
    assert player_options(NOTHING | {"camera": "realsense", "params_file": str(file), "camera_namespace": "/c"}) == [
        "--set=camera_namespace=/c",
        "--set=depth_topic=aligned_depth_to_color/image_raw, depth/image_rect_raw",
        "--set=color_topic=a",
    ]


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_isolation_leaves_the_shells_domain_and_peers(monkeypatch, release):
    for domain in map(str, range(102)):
        shell = {"ROS_DISTRO": release, "ROS_DOMAIN_ID": domain, "ROS_STATIC_PEERS": "robot", "ROS_LOCALHOST_ONLY": "0"}
        monkeypatch.setattr(os, "environ", shell)
        isolate()
        assert shell["ROS_DOMAIN_ID"] != domain
        assert "ROS_STATIC_PEERS" not in shell
        assert shell["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert (shell["ROS_LOCALHOST_ONLY"] == "1") == (release == "humble")


def test_the_demos_advice_gives_another_shell_the_demos_environment(monkeypatch):
    for name, value in {"ROS_DISTRO": "humble", "ROS_DOMAIN_ID": "7", "ROS_DISCOVERY_SERVER": "robot"}.items():
        monkeypatch.setenv(name, value)
    joined = subprocess.check_output(f"{command_to_join(demo := isolated())}; env", shell=True, text=True)
    assert {line for line in joined.splitlines() if line.startswith("ROS_")} == {
        f"{name}={value}" for name, value in demo.items() if name.startswith("ROS_")
    }


@pytest.mark.parametrize(
    ("given", "frame"),
    [
        ({"camera": "realsense", "camera_namespace": "/front"}, "camera_link"),
        ({"camera": "zed"}, "zed_camera_link"),
        ({"camera": "gazebo"}, "rgbd_camera/link/rgbd_camera"),
        ({"camera": "gazebo", "camera_namespace": "/robot/camera"}, "base_link"),
        ({"camera": "gazebo", "fixed_frame": "world"}, "world"),
    ],
)
def test_rviz_opens_in_a_frame_that_the_driver_has(given, frame):
    assert fixed_frame(NOTHING | given) == frame


def test_the_launch_files_need_no_numba():
    """On Ubuntu 24.04, ros2 launch runs with the system's Python, which has none."""
    given = NOTHING | {"params_file": str(config_folder() / "recipes/work_cell.yaml"), "zones": "[loading]"}
    program = f"from depth_fg_seg.ros import isolation, launch_settings as s; s.player_options({given})"
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['numba'] = None; {program}"], check=True)
