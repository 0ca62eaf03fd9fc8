"""run and eval."""

import csv
import json
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from encoders import BagWriter, K, write_bag, write_clip, write_image
from robot import calibrated_masks
from staging import box, film, masks_of

from depth_fg_seg import Segmenter
from depth_fg_seg.cli.main import main
from depth_fg_seg.evaluation.curves import curve, histograms
from depth_fg_seg.evaluation.metrics import mean_ranks
from depth_fg_seg.evaluation.peers import PEERS, Peer

FRAMES = film()
COMMAND = [sys.executable, "-m", "depth_fg_seg"]


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip", FRAMES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def command(*arguments):
    return main(list(map(str, arguments)))


def pictures(folder):
    return np.array([cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.glob("*.png"))])


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "run", "-h"], capture_output=True, text=True
    )
    assert "--depth-scale" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("kind", ["folder", "ros1", "sqlite3", "mcap"])
def test_run_gives_the_masks_of_the_python_api(clip, out, kind, capsys):
    if kind != "folder":
        pytest.importorskip("rosbags")
        clip = write_bag(clip.with_name("a.bag" if kind == "ros1" else "bag"), FRAMES, kind)
    assert command("run", clip, "--out", out, "--probability", "--foreground-depth", "--background") == 0
    assert np.median(abs(pictures(out / "background")[-1] - FRAMES[0][0].astype(int))) < 50
    assert np.array_equal(masks := pictures(out / "mask"), calibrated_masks(FRAMES, None if kind == "folder" else K))
    assert np.array_equal(pictures(out / "probability") > 127, masks > 0)
    counted = [int(row["foreground_pixels"]) for row in csv.DictReader((out / "frames.csv").open())]
    assert counted == np.count_nonzero(masks, (1, 2)).tolist()
    assert np.array_equal(pictures(out / "foreground_depth"), [frame[0] for frame in FRAMES] * (masks > 0))
    assert [row["state"] for row in csv.DictReader((out / "frames.csv").open())][::19] == ["learning", "tracking"]
    said = capsys.readouterr().out
    assert (said.startswith("20 frames"), "no calibration" in said) == (True, kind == "folder")


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
def test_run_writes_a_bag_with_the_nodes_topics(tmp_path, suffix):
    rosbag2 = pytest.importorskip("rosbags.rosbag2")
    from depth_fg_seg.outputs.bag_types import BagTypes

    out = tmp_path / f"out{suffix}"
    assert command("run", write_bag(tmp_path / "in", FRAMES), "--out", out, "--background") == 0
    decode, topics = BagTypes().store.deserialize_cdr, {}
    with rosbag2.Reader(out) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(decode(data, connection.msgtype))
        offers = {each.topic: each.ext.offered_qos_profiles[0].durability.name for each in reader.connections}
    assert (offers["/foreground/valid"], offers["/foreground/mask"]) == ("TRANSIENT_LOCAL", "VOLATILE")
    assert ("/background/depth" in topics, "/foreground/overlay" in topics) == (True, False)
    assert np.array_equal(
        [mask.data.reshape(120, 160) for mask in topics["/foreground/mask"]], calibrated_masks(FRAMES, K)
    )
    assert topics["/foreground/points"][-1].width > 500
    assert len(topics["/foreground/objects"]) == sum(each.data for each in topics["/foreground/valid"])
    assert (out.stat().st_size < 20 * 120 * 160 * 6) == (suffix == ".mcap")  # compressed to under half
    assert [each.data for each in topics["/foreground/valid"]][::19] == [False, True]


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_run_writes_a_video(clip, out, suffix):
    assert command("run", clip, "--out", out.with_suffix(suffix)) == 0
    video = cv2.VideoCapture(str(out.with_suffix(suffix)))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (20, 10)
    assert video.read()[1].shape == (120, 4 * 160, 3)


def test_run_overwrites_nothing_unasked(clip, out):
    write_image(users_own := out / "background/1.png", FRAMES[0][0])
    assert command("run", clip, "--out", clip / "a.mp4", "--save-model", clip / "a.mp4") == 1
    assert command("run", clip, "--out", out) == 0
    assert command("run", clip, "--out", out, "--set", "threshold=1") == 1
    assert pictures(out / "mask").any()
    write_image(out / "mask/of_a_longer_clip.png", np.full((120, 160), 255, np.uint8))
    assert command("run", clip, "--out", out, "--set", "threshold=1", "--overwrite") == 0
    assert users_own.exists()
    assert not pictures(out / "mask").any()
    (taken := clip / "taken.avi").write_text("mine")
    assert command("run", clip, "--out", taken) == command("run", clip, "--out", clip / "b", "--save-model", taken) == 1
    assert taken.read_text() == "mine"


def test_run_goes_on_from_a_saved_model(tmp_path, out):
    first, second = write_clip(tmp_path / "first", FRAMES[:8]), write_clip(tmp_path / "second", FRAMES[8:])
    assert command("run", first, "--out", tmp_path / "unused", "--save-model", tmp_path / "room.model") == 0
    assert command("run", second, "--out", out, "--load-model", tmp_path / "room.model") == 0
    expected = masks_of(FRAMES)[8:]
    assert np.sum(pictures(out / "mask") != expected) < 0.01 * np.count_nonzero(expected)


@pytest.mark.parametrize(
    ("name", "learning", "cause"),
    [
        ("clip.json", True, "damaged"),
        ("depth", True, "cannot be read: Is a directory"),
        ("small.model", True, "another image size"),
        ("missing.model", False, "does not exist, and learning is false"),
        ("dangling.model", True, "cannot be read"),
    ],
)
def test_run_refuses_a_model_path_that_it_cannot_use(clip, out, name, learning, cause, capsys):
    small = Segmenter()
    small.apply(FRAMES[0][0][::2, ::2])
    small.save(clip / "small.model")
    (clip / "dangling.model").symlink_to("unmounted/room.model")
    assert (
        command("run", clip, "--out", out, "--set", f"model_path={clip / name}", "--set", f"learning={learning}") == 1
    )
    assert cause in capsys.readouterr().err
    assert not out.exists()


def test_run_warns_of_a_model_that_is_not_saved_yet(clip, out, caplog):
    assert command("run", clip, "--out", out, "--set", f"model_path={clip / 'new.model'}") == 0
    assert "new.model does not exist" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "max_depth: 3.0\nuse_color: false\n",
        "\ufeff/**:\r\n  ros__parameters:\r\n    max_depth: 3\r\n    use_color: False\r\n    use_sim_time: true\r\n",
        "b:\n  ros__parameters: {a: 1}\nc:\n  depth_fg_seg:\n    ros__parameters: {max_depth: 3e0, use_color: no}",
    ],
)
def test_run_takes_the_nodes_parameter_file(clip, out, text):
    (file := clip / "node.yaml").write_bytes(text.encode())
    assert command("run", clip, "--out", out, "--params-file", file) == 0
    assert np.array_equal(pictures(out / "mask"), masks_of(((d, None, t) for d, _, t in FRAMES), max_depth=3))


def test_a_setting_overrides_the_parameter_file(clip, out):
    (file := clip / "node.yaml").write_text("threshold: 1")
    assert command("run", clip, "--out", out, "--params-file", file, "--set", "threshold=0.5") == 0
    assert pictures(out / "mask").any()


def test_a_parameter_file_has_at_most_one_mebibyte(clip, out, capsys):
    (file := clip / "node.yaml").write_text("max_depth: 3".ljust(2**20 + 1))
    assert command("run", clip, "--out", out, "--params-file", file) == 1
    assert "over 1 MiB" in capsys.readouterr().err


def bag_without_depth(folder):
    pytest.importorskip("rosbags")
    with BagWriter(folder / "only.bag", "ros1") as bag:
        bag.add_image("/picture", FRAMES[0][1], "bgr8", 0)


def damaged(folder):
    write_clip(folder, FRAMES)
    (file := folder / "depth/d000003.png").write_bytes(file.read_bytes()[:900])


@pytest.mark.parametrize(
    ("prepare", "options", "cause"),
    [
        (lambda folder: write_image(folder / "1.png", FRAMES[0][1][..., 0]), [], "8-bit"),
        (lambda folder: write_image(folder / "1.png", FRAMES[0][1]), [], "colourised"),
        (lambda folder: write_image(folder / "1.npy", FRAMES[0][0] * 1.0), [], "--depth-scale 1000"),
        (lambda folder: None, [], "no depth images"),
        (lambda folder: folder.rmdir(), [], "does not exist"),
        (bag_without_depth, [], "no depth topic"),
        (damaged, [], "d000003.png is damaged"),
        (damaged, ["--set", "treshold=1"], "nearest is 'threshold'"),
        (damaged, ["--set", "threshold=0,5"], "must be a number"),
        (damaged, ["--intrinsics", "9,9,9,9", "--camera-info", "a.yaml"], "either --intrinsics or --camera-info"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, out, prepare, options, cause, capfd):
    (folder := tmp_path / "in").mkdir()
    prepare(folder)
    assert command("run", folder, "--out", out, *options) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line


def test_ctrl_c_leaves_valid_output(clip, out):
    for number in range(21, 5000):
        (clip / f"depth/d{number:06}.png").symlink_to("d000020.png")
        (clip / f"input/in{number:06}.png").symlink_to("in000020.png")
    model = clip / "room.model"
    process = subprocess.Popen([*COMMAND, "run", clip, "--out", out, "--save-model", model], stderr=subprocess.PIPE)
    while process.poll() is None and not (out / "mask/d000030.png").exists():
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode, model.exists()) == (b"", 130, False)
    masks = pictures(out / "mask")
    assert 30 <= len(masks) == len((out / "frames.csv").read_text().splitlines()) - 1 < 4999
    assert np.array_equal(masks[:20], masks_of(FRAMES))


def test_eval_honours_labels_and_the_region_of_interest(tmp_path, out, capsys):
    labels = np.random.default_rng(0).choice(np.uint8([0, 50, 85, 170, 255]), (120, 160))
    region = box((120, 160), 0, 0.6, 0, 1)
    for name in "a/one", "=b":
        clip = write_clip(tmp_path / "set" / name, FRAMES, {15: labels})
        write_image(clip / "ROI.bmp", region * np.uint8(255))
    assert command("eval", tmp_path / "set", "--out", out.with_suffix(".json"), "--worst", out) == 0
    assert "mog2" in capsys.readouterr().out

    found, true, false = masks_of(FRAMES)[14] > 0, region & (labels == 255), region & (labels <= 50)
    hits, misses, alarms = (found & true).sum(), (~found & true).sum(), (found & false).sum()
    report = json.loads(out.with_suffix(".json").read_text())
    assert report["clips"]["a/one"]["fused"].pop("ms") > 0
    assert report["clips"]["a/one"]["fused"] == pytest.approx(
        {
            "TE": 100 * (misses + alarms) / (true | false).sum(),
            "FNR": 100 * misses / true.sum(),
            "FPR": 100 * alarms / false.sum(),
            "S": hits / (hits + misses + alarms),
            "precision": hits / (hits + alarms),
            "recall": hits / true.sum(),
            "F": 2 * hits / (2 * hits + misses + alarms),
            "RM": report["mean"]["fused"]["RC"],
        }
    )
    assert sum(each["RC"] for each in report["mean"].values()) == pytest.approx(1 + 2 + 3)
    assert pictures(out / "a/one/knn").shape == (1, 120, 320, 3)

    assert command("eval", tmp_path / "set", "--methods", "mog", "--format", "csv") == 0
    assert [row["clip"] for row in csv.DictReader(capsys.readouterr().out.splitlines())] == ["'=b", "a/one", "mean"]


def test_eval_scores_saved_masks_frame_by_frame(tmp_path, out, capsys):
    truth = box((120, 160), 0, 0.5, 0, 1) * np.uint8(255)
    clip = write_clip(tmp_path / "clip", FRAMES, {15: truth, 18: truth})
    write_image(tmp_path / "mine/bin15_v2.png", truth // 255)
    write_image(tmp_path / "mine/bin18_v2.png", np.where(truth, 200, 128).astype(np.uint8))
    assert command("run", clip, "--out", tmp_path / "theirs", "--method", "mog2") == 0
    options = "--methods", "mog2", "--masks", tmp_path / "mine", "--masks", tmp_path / "theirs"
    assert command("eval", clip, *options, "--frames", out / "a.csv", "--curve", out / "a.png") == 0
    rows = {(row["method"], row["frame"]): row for row in csv.DictReader((out / "a.csv").open())}
    assert [float(rows["mine", f"d0000{number}"]["precision"]) for number in (15, 18)] == [1, 0.5]
    assert rows["mog2", "d000018"]["hits"] == rows["theirs", "d000018"]["hits"] != "0"
    assert np.ptp(pictures(out)[0], axis=2).any()  # the curves are in colour

    (tmp_path / "mine/bin18_v2.png").unlink()
    assert command("eval", clip, *options) == 1
    assert "has no mask, or several, for the labelled frame" in capsys.readouterr().err
    assert command("run", clip, "--out", out / "a.mcap", "--method", "knn") == 1


def test_saved_masks_lie_in_the_subfolders_of_the_dataset_and_count_above_half(tmp_path, capsys):
    for name, grey in ("a", 127), ("b", 128):
        write_clip(tmp_path / "set" / name, FRAMES[:2], {2: np.full((120, 160), 255, np.uint8)})
        write_image(tmp_path / "mine" / name / "2.png", np.full((120, 160), grey, np.uint8))
    options = "--methods", "mog2", "--masks", tmp_path / "mine", "--format", "json"
    assert command("eval", tmp_path / "set", *options) == 0
    clips = json.loads(capsys.readouterr().out)["clips"]
    assert [clips[name]["mine"]["recall"] for name in "ab"] == [0, 1]
    assert command("eval", tmp_path / "mine/a/2.png") == 1
    assert "has no labelled clip" in capsys.readouterr().err


def test_eval_keeps_to_the_temporal_roi_and_draws_the_three_worst_frames(tmp_path, out):
    labels = {number: box((120, 160), 0.8, 1, 0, (number - 10) / 80) * np.uint8(255) for number in range(11, 20)}
    clip = write_clip(tmp_path / "set/a/b/c", [FRAMES[0]] * 8 + [FRAMES[12]] * 12, labels)
    (clip / "temporalROI.txt").write_text("12 17")
    options = "--methods", "fused", "--worst", out, "--frames", out / "frames.csv", "--out", out / "scores.csv"
    assert command("eval", tmp_path / "set", *options) == 0
    assert [int(row["frame"][1:]) for row in csv.DictReader((out / "frames.csv").open())] == [*range(12, 18)]
    assert next(csv.DictReader((out / "scores.csv").open()))["clip"] == "a/b/c"
    folder = out / "a/b/c/fused"
    assert sorted(path.stem for path in folder.iterdir()) == [f"worst_{n}_d0000{18 - n}" for n in (1, 2, 3)]
    missed, false = pictures(folder)[0][[110, 60], [160 + 5, 160 + 88]]
    assert (missed.argmax(), false.tolist()) == (0, [0, 0, 255])
    assert command("eval", tmp_path / "set", *options) == 1


@pytest.mark.parametrize("name", PEERS)
def test_the_peers_hold_holes_learn_slowly_and_fall_back_on_colour(name):
    peer, wall, grey = Peer(name), np.full((40, 60), 3000, np.uint16), np.full((40, 60, 3), 100, np.uint8)
    wall[:, 40:] = 0
    flickering = wall * (np.arange(60) >= 20).astype(np.uint16)
    states = [peer.apply(flickering if index else wall, grey).state for index in range(30)]
    assert states[:2] == ["learning", "tracking"]
    wall[:, 20:40], wall[5, 5], grey[:, 40:] = 2000, 1000, (0, 0, 255)
    masks = [peer.apply(wall, grey).mask for _ in range(2)]
    assert (masks[0][:, :17].any(), masks[0][:, 23:].all(), masks[1][:, 23:37].all()) == (False, True, True)


def test_methods_that_tie_share_their_places():
    table = {name: dict.fromkeys(["TE", "FNR", "FPR"], error) | {"S": -error} for name, error in enumerate([1, 1, 2])}
    assert mean_ranks(table) == {0: 1.5, 1: 1.5, 2: 3}


def test_the_curve_has_a_point_for_each_threshold():
    counts = histograms(np.uint8([250, 200, 100, 0, 0, 255]), np.uint8([255, 0, 255, 255, 50, 170]))
    assert np.allclose(curve(counts), [(1 / 3, 1), (1 / 3, 1 / 2), (2 / 3, 2 / 3)])


def test_the_ranking_gives_table_2_of_the_first_paper():
    table = {
        "BayesNet": (3.14, 24.63, 1.19, 0.48),
        "MoG_D": (3.65, 31.70, 1.11, 0.34),
        "PBAS": (5.29, 39.19, 2.22, 0.28),
        "Vibe": (33.36, 19.97, 34.57, 0.14),
        "SOM": (13.32, 40.39, 10.86, 0.19),
        "MoG_Ziv": (6.02, 41.31, 2.82, 0.19),
    }
    ranks = mean_ranks({name: dict(zip(["TE", "FNR", "FPR", "S"], row, strict=True)) for name, row in table.items()})
    assert list(ranks.values())[:4] == [1.5, 2, 3.25, 4.75]
