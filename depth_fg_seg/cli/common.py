"""What the subcommands share: settings, the input, the progress bar and Ctrl-C."""

import signal
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from depth_fg_seg.host.config_files import from_text, read_parameters
from depth_fg_seg.parameters import METHODS, Configuration
from depth_fg_seg.sources.calibration_files import from_numbers, read_camera_info
from depth_fg_seg.sources.recording import ReadOptions

_Item = TypeVar("_Item")


def configuration(arguments: Namespace) -> Configuration:
    """The parameter file, then --set, then the options that stand for a setting."""
    values = read_parameters(arguments.params_file) if arguments.params_file else {}
    for assignment in arguments.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}")
        name = name.strip().removesuffix(":")  # ROS users type :=
        values[name] = from_text(name, text.strip())
    if getattr(arguments, "method", None) in METHODS:
        values["method"] = arguments.method
    if arguments.no_color:
        values["use_color"] = False
    try:
        return Configuration().changed(values)
    except TypeError as error:
        raise ValueError(error) from None


def read_options(arguments: Namespace, settings: Configuration, labels: bool = False) -> ReadOptions:
    if arguments.intrinsics and arguments.camera_info:
        raise ValueError("give either --intrinsics or --camera-info")
    calibration = from_numbers(arguments.intrinsics) if arguments.intrinsics else None
    return ReadOptions(
        arguments.fps,
        arguments.depth_scale,
        arguments.depth_topic,
        arguments.color_topic,
        labels,
        settings.pairing,
        read_camera_info(arguments.camera_info) if arguments.camera_info else calibration,
        settings.node,
        arguments.ignore_topic,
    )


@contextmanager
def progress(items: Iterable[_Item], length: int, title: str = "") -> Iterator[Iterable[_Item]]:
    """With a bar, on a terminal."""
    with logging_redirect_tqdm(), tqdm(items, title, length, leave=False, unit="frame", disable=None) as bar:
        yield bar


@contextmanager
def noting_interrupts() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM only add to the list, so that work stops between frames and files stay whole."""
    noted: list[int] = []
    before = {
        number: signal.signal(number, lambda got, _: noted.append(got)) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield noted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
