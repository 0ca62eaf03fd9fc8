"""ROS 2 and ROS 1 bags, whole or split, as recordings."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from depth_fg_seg.sources import bag_topics
from depth_fg_seg.sources.bag_file import BagFile
from depth_fg_seg.sources.bag_side_inputs import BagFrame, BagSideInputs
from depth_fg_seg.sources.calibration import Calibration, Calibrations, lens_of
from depth_fg_seg.sources.frameset import SECOND, Frameset
from depth_fg_seg.sources.ignore_masks import IgnoreMasks
from depth_fg_seg.sources.messages import NO_VIDEO, color_capture, depth_capture, stamp_of
from depth_fg_seg.sources.pairing import Pair, Pairer
from depth_fg_seg.sources.recording import ReadOptions, Recording
from depth_fg_seg.sources.registration import two_lenses

_PART = re.compile(r"(.*?)(?:_(\d+))?(\.(mcap|db3|bag|zstd|active))+", re.IGNORECASE)

_log = logging.getLogger("depth_fg_seg")


def read(path: Path, files: list[Path], options: ReadOptions) -> Recording:
    bag = _Bag(path, [BagFile(file) for file in _parts(path, files)], options)
    return Recording(
        bag.decoders,
        bag.length,
        bag.has_color,
        has_poses=bag.has_poses,
        has_calibration=bag.has_calibration,
        has_ignore=bag.has_ignore,
    )


def _parts(path: Path, files: list[Path]) -> list[Path]:
    """The files of one split bag, in order."""
    files = [file for file in files if file.with_suffix("") not in files]  # unpacked beside itself by ros2 bag
    names = [match for file in files if (match := _PART.fullmatch(file.name))]
    if len({name[1] for name in names}) > 1:
        raise ValueError(f"{path} holds several bags ({', '.join(file.name for file in files)}); name one")
    numbers = {int(name[2]) for name in names if name[2]}
    if gaps := [number + 1 for number in sorted(numbers)[:-1] if number + 1 not in numbers]:
        _log.warning(f"part {gaps[0]} of {path} is missing; going on with the others")
    return files


class _Bag:
    def __init__(self, path: Path, files: list[BagFile], options: ReadOptions) -> None:
        self._path, self._files, self._options = path, files, options
        samples = {topic: message for file in reversed(files) for topic, message in file.samples.items()}
        depth = bag_topics.choose_depth(samples, options)
        videos = ", ".join(sorted({topic for file in files for topic in file.video_topics}))
        if depth is None:
            topics = sorted({topic for file in files for topic in (*file.samples, *file.other_topics)})
            if not topics:
                raise ValueError(f"{path} is empty or damaged: no message can be read")
            has = ", ".join(topics) + (f"; {NO_VIDEO}" if videos else "")
            raise ValueError(f"{path} has no depth topic (16UC1, mono16 or 32FC1 images); it has: {has}")
        self._depth, self._color = depth, bag_topics.choose_color(samples, depth, options)
        if videos and options.pairing.use_color and not self._color:
            _log.warning(f"{videos} is left out: {NO_VIDEO}")
        self._unit = bag_topics.stated_unit(
            {topic: unit for file in files for topic, unit in file.units.items()}, depth
        )
        self._info = bag_topics.choose_calibration(samples, depth)
        self._first_info = samples[self._info] if self._info else None
        color_info = bag_topics.choose_calibration(samples, self._color) if self._color else None
        self._lens_problem = two_lenses(
            *(Calibration.from_message(samples[info]) if info else None for info in (self._info, color_info))
        )
        self._tf = bag_topics.choose_tf({topic for file in files for topic in file.tf_topics}, depth)
        self._ignore = bag_topics.choose_ignore(samples, depth, options)
        self._lens = lens_of(depth, options.pairing.depth_lens)
        self._given = options.calibration and replace(options.calibration, lens=self._lens)
        self.length = sum(file.counts[depth] for file in files)
        self.has_color, self.has_poses = self._color is not None, bool(self._tf)
        self.has_calibration, self.has_ignore = bool(self._given or self._info), self._ignore is not None

    def decoders(self) -> Iterator[Callable[[], Frameset]]:
        pairer, calibrations = Pairer(self._options.pairing, live=False, expects_color=self.has_color), Calibrations()
        pairer.lens_problem = self._lens_problem
        side = BagSideInputs(self._options.pairing.odom_frame if self._tf else "", self.has_ignore)
        for index, frame in enumerate(side.frames(self._pairs(pairer, calibrations, side))):
            calibration = self._given or calibrations.at(frame.pair[0].stamp)
            yield partial(self._decode, pairer, side.ignore, frame, calibration, index)

    def _pairs(self, pairer: Pairer, calibrations: Calibrations, side: BagSideInputs) -> Iterator[list[Pair]]:
        """Those that each message settles."""

        def add_info(info: Any) -> None:
            calibrations.add(stamp_of(info), Calibration.from_message(info, self._lens))

        if self._first_info:
            add_info(self._first_info)
        for file, topic, message in self._messages():
            if topic == self._depth:
                pairer.add_depth(depth_capture(message, scale=self._scale(message)))
            elif topic == self._color:
                pairer.add_color(color_capture(message))
            elif topic == self._info:
                add_info(message)
            elif topic == self._ignore:
                side.add_mask(message)
            else:
                side.add_tf(message, self._tf[topic], file.ros1)
            yield pairer.take()
        yield pairer.take(math.inf)

    def _scale(self, depth: Any) -> float | None:
        unit = getattr(depth, "depth_units", 0) or self._unit
        # A float32 holds 0.001 only nearly.
        return self._options.scale or (float(f"{1 / unit:.6g}") if 0 < unit <= 1 else None)

    def _messages(self) -> Iterator[tuple[BagFile, str, Any]]:
        frames, topics = (
            0,
            {topic for topic in (self._depth, self._color, self._info, self._ignore, *self._tf) if topic},
        )
        for file in self._files:
            try:
                for topic, message in file.messages(topics):
                    frames += topic == self._depth
                    yield file, topic, message
            except EOFError as error:
                _log.warning(
                    f"{file.name} is truncated or damaged ({error}): reading stopped after depth frame {frames}"
                )

    def _decode(
        self, pairer: Pairer, masks: IgnoreMasks, frame: BagFrame, calibration: Calibration | None, index: int
    ) -> Frameset:
        try:
            frameset = pairer.decode(frame.pair)
        except ValueError as error:
            raise ValueError(f"{self._path}, frame {index + 1}: {error}") from None
        frameset.name, frameset.calibration = f"{index + 1:06}", calibration
        frameset.pose, frameset.tf = frame.pose, frame.tf
        frameset.ignore = masks.decode(frame.ignore, frameset.depth.shape)
        if self._given and not index:
            self._given.checked_camera(frameset.depth.shape)
        if self._options.fps:  # the bag's own TF does not hold at the new stamps
            frameset.stamp, frameset.tf = round(index * SECOND / self._options.fps), None
        return frameset
