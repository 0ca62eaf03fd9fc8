"""Objects and zones through the API, the pictures and `run`."""

import numpy as np
import pytest
from robot import CELL, VISIT, visit

from depth_fg_seg import Segmenter


def test_the_api_follows_a_visitor_into_a_zone():
    segmenter = Segmenter(zones={"cell": {"points": CELL, "frame_id": "bench"}, "lost": {"radius": 1, "frame_id": "x"}})
    frames = {"bench": np.eye(4), "x": None}
    results = [segmenter.apply(**frame.inputs(odometry=True), frames=frames) for frame in visit()]
    assert list(dict.fromkeys(each.zones["cell"].state for each in results))[:2] == ["unknown", "clear"]
    assert {each.zones["lost"].state for each in results} == {"unknown"}
    last = results[-1]
    (visitor,) = last.objects
    assert (last.zones["cell"].state, last.zones["cell"].count) == ("occupied", 1)
    assert np.linalg.norm(visitor.position - visit()[-1].centres[1]) < 0.05
    assert np.mean(last.labels[last.mask > 0] == visitor.id) > 0.95
    with pytest.raises(ValueError, match="4x4"):
        segmenter.apply(**VISIT.at(0).inputs(), frames={"bench": [1, 2]})
