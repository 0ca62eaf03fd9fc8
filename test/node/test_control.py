"""Lifecycle, parameters, services and signals."""

import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from encoders import write_image
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rig import NODE, image
from staging import VGA, depths

from depth_fg_seg import Segmenter
from depth_fg_seg.parameters import DECLARATIONS

EMPTY, PERSON = depths(), depths(2, person=True)


def test_the_lifecycle_keeps_the_model_until_cleanup(rig):
    assert rig.start(autostart=False).state() == "unconfigured"
    rig.until(lambda: rig.valid is False)
    assert not rig.call("load_model").success
    assert not rig.transition("activate")
    assert not rig.transition(number=4)  # deactivate, by its id
    assert rig.transition("configure")
    assert rig.transition("activate")
    rig.camera().show(*EMPTY)

    assert rig.transition("deactivate")
    rig.until(lambda: not rig.valid and not rig.depth.get_subscription_count())
    assert rig.transition("activate")
    rig.matched(rig.depth)
    assert rig.show(*PERSON).any()

    for step in "deactivate", "cleanup", "configure", "activate":
        assert rig.transition(step)
    rig.matched(rig.depth)
    assert not rig.show(*PERSON).any()
    assert rig.transition("shutdown")
    assert rig.state() == "finalized"


def test_parameters_have_descriptors_and_refuse_bad_values_with_the_reason(rig):
    rig.start(memory=30, treshold=0.2).camera().show(*EMPTY)
    assert "the nearest is 'threshold'" in rig.log
    descriptors = rig.call("describe_parameters", DescribeParameters, names=list(DECLARATIONS)).descriptors
    assert all(each.description for each in descriptors)
    assert descriptors[1].floating_point_range[0].to_value == 1
    bad = {
        "threshold": 2,
        "method": "best",
        "min_depth": 65.0,
        "ignore_mask": "/no/file.png",
        "learning": 3,
        "replay": True,
        "memory": "long",
        "max_depth": float("nan"),
    }
    for name, value in bad.items():
        answer = rig.set(name, value)
        assert not answer.successful
        assert name in answer.reason
    values = rig.call("get_parameters", GetParameters, names=["threshold", "memory"]).values
    assert [each.double_value for each in values] == [0.5, 30.0]
    assert rig.show(*PERSON).any()


def test_parameters_take_effect_while_running(rig, tmp_path):
    rig.start().camera().show(*EMPTY)
    write_image(tmp_path / "all.png", np.full((60, 80), 255, np.uint8))
    for name, hiding, usual in (
        ("threshold", 1, 0.5),
        ("max_depth", 2, 65),
        ("min_depth", 3.0, 0),
        ("ignore_mask", str(tmp_path / "all.png"), ""),
    ):
        assert rig.set(name, hiding).successful
        assert not rig.show(*PERSON).any()
        assert rig.set(name, usual).successful
        assert rig.show(*PERSON).any()
    assert rig.set("method", "mog").successful
    assert not rig.show(PERSON[0]).any()  # a new model


def test_a_bad_value_at_start_is_one_line(rig):
    assert rig.start(threshold=7).process.wait(60) == 1
    assert "threshold must be from 0 to 1" in rig.log


def test_a_frozen_model_does_not_change_and_reset_forgets(rig):
    background = rig.listen("background/depth")
    rig.start().camera().show(*EMPTY)
    assert rig.set("learning", False).successful
    rig.show(*depths(10, seed=1), *depths(5, turn=2.0))
    rig.until(lambda: len(background) == 25 and not rig.valid)
    assert background[19].data == background[9].data
    assert rig.call("reset").success
    assert not rig.show(*depths(10, turn=2.0)).any()
    rig.until(lambda: rig.valid)


def test_a_restart_from_a_saved_model_finds_someone_already_in_view(new_rig, tmp_path):
    path, first = tmp_path / "models" / "room.model", new_rig()
    first.start(model_path=path).camera()
    assert "no model" in first.call("save_model").message
    first.show(*EMPTY)
    assert first.call("save_model").success
    saved = path.read_bytes()

    second = new_rig().start(model_path=path).camera()
    assert np.array_equal(second.show(PERSON[0]) > 0, first.show(PERSON[0]) > 0)
    assert second.show(PERSON[1]).any()
    second.until(lambda: second.valid)
    second.process.terminate()
    assert second.process.wait(30) == 0
    assert path.read_bytes() == saved


def test_a_refused_file_leaves_the_running_model(rig, tmp_path):
    path = tmp_path / "room.model"
    rig.start(command=NODE, model_path=path).camera().show(*EMPTY)
    assert "compiling" not in rig.log
    path.write_text("not a model")
    assert "damaged" in rig.call("load_model").message
    other = Segmenter()
    other.apply(depths(1, shape=(60, 80))[0])
    other.save(path)
    assert "another image size" in rig.call("load_model").message
    assert rig.set("model_path", "").successful
    assert "model_path" in rig.call("save_model").message
    assert rig.show(*PERSON).any()
    rig.until(lambda: rig.valid)


def test_services_parameters_and_transitions_in_mid_stream(rig, tmp_path):
    rig.start(model_path=tmp_path / "room.model").camera().show(*EMPTY)
    done = threading.Event()

    def camera():
        count = 0
        while not done.wait(0.01):
            rig.depth.publish(image(EMPTY[(count := count + 1) % 10], 200 + count / 10))

    thread = threading.Thread(target=camera)
    thread.start()
    try:
        for turn in range(5):
            assert rig.call("save_model").success
            calls = [rig.call_async("reset"), rig.call_async("load_model")]
            assert rig.set("threshold", 0.4 + turn / 20).successful
            assert rig.transition("deactivate")
            assert rig.transition("activate")
            assert all(rig.until_done(call).success for call in calls)
            seen = len(rig.masks)
            rig.until(lambda seen=seen: len(rig.masks) > seen + 8 and rig.valid)
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_save_loses_no_model(rig, tmp_path, number):
    path = tmp_path / "room.model"
    rig.start(model_path=path).camera().show(*depths(8, shape=VGA))
    assert rig.call("save_model").success
    saves = []

    def is_saving():
        if all(save.done() for save in saves):  # one may begin and end between two looks
            saves.append(rig.call_async("save_model"))
        return list(tmp_path.glob(".*.partial"))

    rig.until(is_saving)
    rig.process.send_signal(number)
    assert rig.process.wait(30) == (-9 if number == signal.SIGKILL else 0)
    segmenter = Segmenter()
    segmenter.load(path)
    assert segmenter.apply(depths(1, person=True, shape=VGA)[0]).mask.any()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_warm_up_exits_cleanly(rig, tmp_path, number):
    rig.start(environment={"NUMBA_CACHE_DIR": str(tmp_path / "cold")})
    rig.until(lambda: "compiling the kernels" in rig.log)
    rig.process.send_signal(number)
    assert rig.process.wait(10) == 0
    assert "listening" not in rig.log


def test_the_shared_memory_of_a_killed_node_is_freed_by_the_next(new_rig):
    killed, living = new_rig().start(), new_rig().start()
    segments = []
    for rig in killed, living:
        rig.state()
        locks = [Path(file.path) for file in psutil.Process(rig.process.pid).open_files()]
        mapped = [path.with_name(path.name[:-3]) for path in locks if path.match("/dev/shm/*_el")]
        segments.append(max(mapped, key=lambda path: path.stat().st_size))
    killed.process.kill()
    killed.process.wait()
    for segment in segments:
        os.utime(segment, (0, 0))  # a young one is left alone, as it may not be locked yet
    new_rig().start().state()
    assert [segment.exists() for segment in segments] == [False, True]


def test_the_node_starts_with_nowhere_to_write(rig, tmp_path, request):
    # Permissions do not bind root, but nobody can make a folder inside a file.
    install = shutil.copytree(
        request.config.rootpath / "depth_fg_seg",
        tmp_path / "depth_fg_seg",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in install, *(path for path in install.iterdir() if path.is_dir()):
        (folder / "__pycache__").touch()
    nowhere = str(install / "__pycache__" / "home")
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "ROS_HOME"], nowhere)
    environment |= {"PYTHONPATH": str(tmp_path), "PYTHONSAFEPATH": "1"}
    rig.start(environment=environment)
    rig.until(lambda: "compiling the kernels" in rig.log or rig.process.poll() is not None)
    rig.process.terminate()
    assert rig.process.wait(60) == 0
    # Compiling all of them is slow, so one kernel stands for the others.
    one_kernel = "from depth_fg_seg.sources import compressed_depth; compressed_depth.warm_up()"
    assert rig.spawn([sys.executable, "-c", one_kernel], environment).wait(60) == 0
