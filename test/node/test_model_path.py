"""The node never goes on quietly without the user's model."""

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from diagnostic_msgs.msg import DiagnosticStatus
from staging import depths

from depth_fg_seg import Segmenter

EMPTY, PERSON = depths(), depths(10, person=True)


def save(path, frames=EMPTY):
    segmenter = Segmenter()
    for index, depth in enumerate(frames):
        segmenter.apply(depth, stamp=index / 10)
    segmenter.save(path)


@pytest.mark.parametrize(
    ("prepare", "cause", "cure"),
    [
        (lambda path: path.write_text("not a model"), "damaged", "load_model"),
        (lambda path: save(path, depths(shape=(60, 80))), "80x60, and depth is 160x120", "reset"),
        (lambda path: None, "does not exist, and learning is false", "load_model"),
    ],
    ids=["damaged", "size", "missing"],
)
def test_an_unusable_model_keeps_valid_false_until_it_is_mended(rig, tmp_path, prepare, cause, cure):
    prepare(path := tmp_path / "room.model")
    rig.start(model_path=path, learning=path.exists()).camera().show(*PERSON)
    values = rig.diagnostics()
    assert (values["level"], cause in values["message"], cause in rig.log) == (DiagnosticStatus.ERROR, True, True)
    assert not rig.call("load_model").success
    rig.show(*PERSON)
    assert {message.data for message in rig.validity} == {False}

    save(path)
    assert rig.call(cure).success
    values = rig.diagnostics(lambda values: values["valid"] == "true", showing=PERSON)
    assert (values["level"], values["message"]) == (DiagnosticStatus.OK, "tracking")
    assert rig.show(PERSON[0]).any() == (cure == "load_model")


def test_the_first_run_warns_until_the_model_is_saved_and_states_are_logged(rig, tmp_path):
    rig.start(model_path=tmp_path / "room.model").camera().show(*EMPTY)
    values = rig.diagnostics(lambda values: values["valid"] == "true", showing=EMPTY)
    assert (values["level"], "room.model does not exist" in values["message"]) == (DiagnosticStatus.WARN, True)
    assert rig.log.count("room.model does not exist") == 1
    assert rig.call("save_model").success
    rig.diagnostics(lambda values: values["level"] == DiagnosticStatus.OK, showing=EMPTY)

    values = rig.diagnostics(lambda values: values["state"] == "blind", showing=[EMPTY[0] * 0])
    assert [rig.log.count(f"the state is {state}") for state in ("learning", "tracking", "blind")] == [1, 1, 1]
    segmenter = Segmenter()
    segmenter.load(tmp_path / "room.model")
    assert bool(values["cause"]) == bool([segmenter.apply(depth) for depth in (*EMPTY, EMPTY[0] * 0)][-1].cause)
    assert values["cause"] in values["message"]
