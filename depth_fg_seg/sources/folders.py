"""Folders of images: plain depth, the SBM-RGBD layout and the TUM RGB-D layout."""

import json
import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2

from depth_fg_seg.frames.image_files import read_image
from depth_fg_seg.sources import file_names
from depth_fg_seg.sources.calibration import Calibration, lens_of
from depth_fg_seg.sources.calibration_files import from_numbers, read_camera_info
from depth_fg_seg.sources.depth_files import NotDepthError, read_depth
from depth_fg_seg.sources.frameset import SECOND, Capture, Frameset
from depth_fg_seg.sources.labels import LabelReader
from depth_fg_seg.sources.pairing import Pair, Pairer
from depth_fg_seg.sources.pose_files import POSE_FILES, read_poses
from depth_fg_seg.sources.recording import USUAL_FPS, ReadOptions, Recording, listing, padded, series_of

FRAME_ID = "camera"
TUM_SCALE = 5000.0

_SUFFIXES = (".png", ".pgm", ".ppm", ".tif", ".tiff", ".npy", ".jpg", ".jpeg", ".bmp")
_COLOR_FOLDERS = ("input", "rgb", "color", "colour")
_LABEL_FOLDERS = ("groundtruth", "gt")

Entries = dict[str, Path]
Timed = list[tuple[int, Path]]

_log = logging.getLogger("depth_fg_seg")


def is_clip(path: Path, labelled: bool = False) -> bool:
    entries = _entries(path) if path.is_dir() else {}
    return bool(entries.keys() & {"depth", "depth.txt"}) and (not labelled or bool(entries.keys() & _LABEL_FOLDERS))


def read(folder: Path, options: ReadOptions) -> Recording:
    if folder.resolve().name.lower() == "depth" and "depth.txt" in _entries(folder.resolve().parent):
        folder = folder.resolve().parent  # only the list says which unit this is
    entries = _entries(folder)
    depths, colors, stamped = _find_images(folder, entries, options.pairing.use_color)
    paths = [path for _, path in depths]
    names, numbers = file_names.output_names(paths), file_names.frame_numbers(paths)
    scale = options.scale or (TUM_SCALE if "depth.txt" in entries else None)
    fps = options.fps or (None if stamped else _clip_fps(entries))
    calibration, poses = options.calibration or _calibration(entries), None
    if calibration:
        calibration = replace(calibration, lens=lens_of("raw", options.pairing.depth_lens))
    if options.pairing.odom_frame and (files := [entries[name] for name in POSE_FILES if name in entries]):
        poses = read_poses(files[0], [stamp for stamp, _ in depths], stamped)
    labels = _labels(paths, _images_in(entries, _LABEL_FOLDERS)) if options.labels else {}
    label_reader = LabelReader(entries) if labels else None

    def decode(pairer: Pairer, pair: Pair, index: int) -> Frameset:
        frameset, path = pairer.decode(pair), depths[index][1]
        frameset.name, frameset.calibration = names[index], calibration
        frameset.pose = poses(index) if poses else None
        if calibration and not index:
            calibration.checked_camera(frameset.depth.shape)  # a user's file can be mended, so it is not passed over
        if fps:
            frameset.stamp = round(index * SECOND / fps)
        if label_reader and path in labels:
            frameset.labels = label_reader.read(labels[path], numbers[index], frameset.depth.shape)
        return frameset

    def decoders() -> Iterator[Callable[[], Frameset]]:
        pairer = Pairer(options.pairing, live=False, expects_color=bool(colors))
        pairs = _paired(pairer, depths, colors, scale)
        return (partial(decode, pairer, pair, index) for index, pair in enumerate(pairs))

    return Recording(
        decoders,
        len(depths),
        bool(colors),
        stamped=not fps,
        has_poses=bool(poses),
        has_calibration=bool(calibration),
        names=names,
    )


def _paired(pairer: Pairer, depths: Timed, colors: Timed, scale: float | None) -> Iterator[Pair]:
    upcoming, last = iter(colors), -math.inf
    for stamp, path in depths:
        while last < stamp and (color := next(upcoming, None)):
            last = color[0]
            pairer.add_color(Capture(color[0], FRAME_ID, partial(read_image, color[1], cv2.IMREAD_COLOR)))
        pairer.add_depth(Capture(stamp, FRAME_ID, partial(read_depth, path, scale)))
        yield from pairer.take(math.inf)


def _find_images(folder: Path, entries: Entries, use_color: bool) -> tuple[Timed, Timed, bool]:
    """Depth and colour files with times to pair them by, and whether those are real stamps."""
    if "depth.txt" in entries:
        listed = _read_list(entries["rgb.txt"]) if use_color and "rgb.txt" in entries else []
        return _read_list(entries["depth.txt"]), listed, True
    depth_folder = entries["depth"] if "depth" in entries and entries["depth"].is_dir() else folder
    depths, others = _split_series(depth_folder)
    colors = _images_in(entries, _COLOR_FOLDERS) or [path for path in others if re.search("(?i)rgb|colou?r", path.name)]
    colors = colors if use_color else []
    stamps = file_names.stamps(depths)
    # Files without stamps get times too far apart for any tolerance.
    depth_times = sorted(zip(stamps or range(0, 2 * SECOND * len(depths), 2 * SECOND), depths, strict=True))
    numbered = [path for path in colors if re.search(r"\d", path.stem)]
    color_stamps = file_names.stamps(numbered) if stamps else None
    if color_stamps and len(set(color_stamps)) == len(color_stamps):
        return depth_times, sorted(zip(color_stamps, numbered, strict=True)), True
    partners = file_names.partners(depths, colors, by_time=True)
    if colors and (alone := [path for path in depths if path not in partners]):
        _log.warning(
            f"colour is left out of {len(alone)} of {len(depths)} frames, first of {alone[0].name}: "
            f"no file in {colors[0].parent} has its name, number or time, or several have"
        )
    return depth_times, [(time, partners[path]) for time, path in depth_times if path in partners], bool(stamps)


def _labels(depths: list[Path], files: list[Path]) -> file_names.Partners:
    labels = file_names.partners(depths, files)
    if unused := sorted(set(files) - set(labels.values())):
        _log.warning(
            f"some label files are not used ({len(unused)}), first {unused[0]}: each must match one depth file"
        )
    return labels


def _split_series(folder: Path) -> tuple[list[Path], list[Path]]:
    """The depth images of a folder, and its other pictures, such as colour or a preview."""
    images = images_of(folder)
    if not images:
        raise ValueError(f"{folder} has no depth images (PNG, PGM, TIFF or .npy) and no bag")
    series = defaultdict(list)
    for path in images:
        series[series_of(path), path.suffix.lower() in (".jpg", ".jpeg")].append(path)
    candidates = [paths for paths in series.values() if len(series) == 1 or _may_be_depth(paths[0])]
    if not candidates:
        read_depth(images[0])  # says what the picture is instead
    if any(len(paths) > 1 for paths in candidates):
        candidates = [paths for paths in candidates if len(paths) > 1]
        candidates = [paths for paths in candidates if "depth" in paths[0].name.lower()] or candidates
        if len(candidates) > 1:
            firsts = ", ".join(paths[0].name for paths in candidates)
            raise ValueError(f"{folder} has several series of depth images ({firsts}); give each its own folder")
    chosen = {path for paths in candidates for path in paths}
    depths = [path for path in images if path in chosen]
    for first, second in pairwise(depths):
        if padded(first.stem, 20) == padded(second.stem, 20):
            raise ValueError(f"{folder} has one frame twice, as {first.name} and {second.name}")
    if twins := file_names.of_two_cameras(depths):
        raise ValueError(f"{folder} has several cameras ({twins[0].name}, {twins[1].name}); give each its own folder")
    return depths, [path for path in images if path not in chosen]


def _may_be_depth(path: Path) -> bool:
    try:
        read_depth(path)
    except ValueError as error:
        return not isinstance(error, NotDepthError)
    return True


def _read_list(path: Path) -> Timed:
    """TUM's lines of a timestamp and a file."""
    timed = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                stamp, name = line.strip().split(maxsplit=1)
                timed.append((int(Decimal(stamp) * SECOND), path.parent / name.replace("\\", "/")))
            except (ValueError, InvalidOperation, OverflowError):
                raise ValueError(
                    f"{path}, line {number}: expected a timestamp and a file, not {line.strip()[:60]!r}"
                ) from None
    present = sorted(entry for entry in timed if entry[1].exists())
    if missing := sorted(set(timed) - set(present)):
        problem = f"{path} lists missing files ({len(missing)} of {len(timed)}), first {missing[0][1]}"
        if path.name.lower() == "depth.txt":
            raise ValueError(problem)
        _log.warning(f"{problem}; going on without them")
    if not timed and path.name.lower() == "depth.txt":
        raise ValueError(f"{path} lists no depth images")
    return present


def _clip_fps(entries: Entries) -> float:
    if "clip.json" not in entries:
        return USUAL_FPS
    try:
        fps = float(json.loads(entries["clip.json"].read_bytes()).get("fps", USUAL_FPS))
    except (ValueError, TypeError, AttributeError):
        fps = math.nan
    if not 0 < fps < math.inf:
        raise ValueError(f'{entries["clip.json"]} must be JSON with a rate above 0, such as {{"fps": 30}}')
    return fps


def _calibration(entries: Entries) -> Calibration | None:
    if "clip.json" in entries:
        try:
            clip = json.loads(entries["clip.json"].read_bytes())
            if isinstance(clip, dict) and clip.get("intrinsics") is not None:
                return from_numbers(clip["intrinsics"], clip.get("distortion"))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{entries['clip.json']}: {error}") from None
    return read_camera_info(entries["camera_info.yaml"]) if "camera_info.yaml" in entries else None


def _entries(folder: Path) -> Entries:
    return {path.name.lower(): path for path in folder.iterdir()}


def images_of(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.suffix.lower() in _SUFFIXES]


def _images_in(entries: Entries, names: tuple[str, ...]) -> list[Path]:
    return next((images_of(entries[name]) for name in names if name in entries and entries[name].is_dir()), [])
