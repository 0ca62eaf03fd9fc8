"""What each setting of the model does, and what passes of time and changes of size do to it."""

import numpy as np
import pytest
from staging import box

from depth_fg_seg import Segmenter

SHAPE = 120, 160
WALL, GREY = np.full(SHAPE, 3000, np.uint16), np.full((*SHAPE, 3), 120, np.uint8)
PATCH = box(SHAPE, 0.3, 0.5, 0.3, 0.5)  # 4% of the picture
WITH_OBJECT = np.where(PATCH, np.uint16(1500), WALL)


def watch(segmenter, depth, start, seconds, color=None):
    return [segmenter.apply(depth, color, start + index / 10) for index in range(round(10 * seconds))][-1]


def trained(color=None, **settings):
    watch(segmenter := Segmenter(**settings), WALL, 0, 2, color)
    return segmenter


@pytest.mark.parametrize(("size", "found"), [(0.02, True), (0.08, False)])
def test_min_object_size(size, found):
    assert watch(trained(min_object_size=size), WITH_OBJECT, 2, 0.5).mask.any() == found


@pytest.mark.parametrize(("memory", "depth"), [(1, 1500), (60, 3000)])
def test_memory_sets_how_soon_a_mixture_forgets(memory, depth):
    segmenter = trained(method="mog", memory=memory)
    watch(segmenter, WITH_OBJECT, 2, 1.2)
    assert np.median(segmenter.background()[PATCH]) == depth


def test_another_method_starts_a_new_model_and_other_settings_keep_it():
    segmenter = trained()
    segmenter.configure(threshold=0.6)
    assert segmenter.apply(WALL).state == "tracking"
    segmenter.configure(method="mog")
    result = segmenter.apply(WALL)
    assert result.state == "learning"
    assert result.unknown.all()


def test_a_stray_frame_of_another_size_loses_no_model():
    segmenter = trained()
    assert segmenter.apply(WALL[:60, :80]).state == "learning"
    assert np.array_equal(segmenter.apply(WITH_OBJECT).mask > 0, PATCH)


def test_a_long_gap_counts_as_one_frame():
    segmenter = trained(absorb_after=10)
    watch(segmenter, WITH_OBJECT, 2, 0.5)
    assert watch(segmenter, WITH_OBJECT, 3600, 0.5).mask.any()


def test_the_last_colour_frame_stands_in_for_half_a_second():
    segmenter = trained(GREY)
    watch(segmenter, WALL, 2, 0.5, np.where(PATCH[..., None], np.uint8([20, 20, 220]), GREY))
    assert watch(segmenter, WALL, 2.5, 0.4).mask.any()
    assert not watch(segmenter, WALL, 2.9, 0.2).mask.any()


def test_a_place_that_was_long_ignored_is_still_expected_to_read():
    segmenter = trained()
    for second in range(2, 40):
        segmenter.apply(WALL, stamp=second, ignore=PATCH)
    assert segmenter.apply(WALL * ~PATCH, stamp=40).unknown[PATCH].mean() > 200
