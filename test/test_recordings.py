"""Accuracy on real recordings, where they are at hand. Their labels are model-labelled."""

import pytest

from depth_fg_seg import Segmenter
from depth_fg_seg.evaluation.scoring import score_clip
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import ReadOptions


def f_measure(folder, **settings):
    recording = open_recording(folder, ReadOptions(labels=True))
    return score_clip(recording, {"": Segmenter(**settings)}, 0, False)[""].measures()["F"]


@pytest.mark.parametrize("clip", ["crowd", "book"])
def test_a_fixed_camera(recordings, clip):
    assert f_measure(recordings / clip) > 0.97


def test_a_handheld_camera_among_people(walkers):
    assert f_measure(walkers) > 0.98
