"""Objects and zones through the API, the pictures and `run`."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from robot import CELL, VISIT, visit

from depth_fg_seg import Segmenter
from depth_fg_seg.cli.main import main
from depth_fg_seg.host.config_files import read_parameters
from depth_fg_seg.objects import Zone
from depth_fg_seg.parameters import Configuration

RECIPES = Path(__file__).parents[1] / "config" / "recipes"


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


@pytest.fixture
def clip(tmp_path):
    (folder := tmp_path / "clip" / "depth").mkdir(parents=True)
    for index, frame in enumerate(visit()):
        cv2.imwrite(str(folder / f"{index:03}.png"), frame.reading)
    lens = {"intrinsics": VISIT.camera.matrix.tolist(), "distortion": VISIT.camera.distortion}
    (folder.parent / "clip.json").write_text(json.dumps({"fps": 10, **lens}))
    np.savetxt(folder.parent / "poses.txt", [frame.pose.ravel() for frame in visit()])
    return folder.parent


def run(clip, out, *options):
    return main(["run", str(clip), "--out", str(out), "--params-file", str(RECIPES / "work_cell.yaml"), *options])


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_run_writes_tracks_and_zones_and_draws_them(clip, tmp_path):
    out = tmp_path / "out"
    assert run(clip, out, "--overlay") == 0
    tracks, zones = rows(out / "tracks.csv"), rows(out / "zones.csv")
    assert {row["id"] for row in tracks} == {"1"}
    assert [float(tracks[-1][axis]) for axis in "xyz"] == pytest.approx(visit()[-1].centres[1], abs=0.05)
    assert float(tracks[-4]["vy"]) == pytest.approx(1.2, abs=0.3)
    assert len(zones) == 2 * len(visit())
    assert [(row["state"], row["count"]) for row in zones[-2:]] == [("occupied", "1"), ("clear", "0")]
    corner = np.linalg.solve(visit()[-1].pose, (1.5, 1.2, 0, 1))[None, :3]
    lens = VISIT.camera.matrix, np.array(VISIT.camera.distortion)
    x, y = cv2.projectPoints(corner, np.zeros(3), np.zeros(3), *lens)[0].ravel().round().astype(int)
    blue, green, _ = cv2.imread(str(out / "overlay" / zones[-1]["file"]))[y - 1 : y + 2, x - 1 : x + 2].astype(int).T
    assert (green - blue).max() > 80


def test_run_names_a_frame_that_never_comes(clip, tmp_path, capsys, caplog):
    assert run(clip, tmp_path / "out", "--set", "loading.frame_id=dock") == 1
    assert "zone 'loading' was never found: the frame 'dock'" in capsys.readouterr().err + caplog.text
    assert {row["state"] for row in rows(tmp_path / "out" / "zones.csv")[::2]} == {"unknown"}


def test_a_bag_holds_objects_and_zones(clip, tmp_path):
    highlevel = pytest.importorskip("rosbags.highlevel")
    assert run(clip, tmp_path / "out.mcap") == 0
    with highlevel.AnyReader([tmp_path / "out.mcap"]) as bag:
        last = {link.topic: bag.deserialize(data, link.msgtype) for link, _, data in bag.messages()}
    assert [each.id for each in last["/foreground/objects"].detections] == ["1"]
    assert [each.message for each in last["/foreground/status"].status] == ["tracking", "occupied", "clear"]
    assert [last[f"/zones/{each}"].data for each in ("loading/clear", "loading/count", "approach/clear")] == [0, 1, 1]
    assert {"boxes", "zones"} < {each.ns for each in last["/foreground/markers"].markers}


@pytest.mark.parametrize(
    "text",
    [
        "zones: [a]\na:\n  points: [[0, 0], [1, 0], [1, 1e0]]\n  max_height: 1",
        "zones: a\na.points: [0, 0, 1, 0, 1, 1]\na.max_height: 1.0\na.enabled: True",
        "/**:\n  ros__parameters:\n    zones: ['a']\n    a: {points: '[[0,0], [1,0], [1,1]]', max_height: 1}",
    ],
)
def test_zones_in_a_parameter_file(text, tmp_path):
    (path := tmp_path / "zones.yaml").write_text(text)
    assert Configuration().changed(read_parameters(path)).segmenter.zones == (Zone("a", [0, 0, 1, 0, 1, 1], 0, 1),)


def test_the_nav2_recipe_thins_the_points():
    assert Configuration().changed(read_parameters(RECIPES / "nav2.yaml")).node.voxel_size == 0.05
