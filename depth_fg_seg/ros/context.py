"""Starting rclpy, and making its messages."""

import fcntl
import logging
import os
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from depth_fg_seg.host.config_files import config_folder
from depth_fg_seg.host.disk import writable
from depth_fg_seg.ros.isolation import PROFILE_VARIABLES
from depth_fg_seg.sources.message_types import TF

_SEGMENT_MIB = 16  # as in our profile
_SURELY_LOCKED = 2.0  # seconds after a segment was made


def start(arguments: list[str]) -> None:
    """With shared memory that holds a frame, unless the user has set up Fast DDS. Signals stay with Python."""
    own_transports = (os.environ.get("FASTDDS_BUILTIN_TRANSPORTS") or "DEFAULT") != "DEFAULT"
    if not (own_transports or any(map(os.environ.get, PROFILE_VARIABLES))):
        since_kilted = hasattr(rclpy, "InitContextManager")  # which renamed the variable, and warns of the old one
        os.environ[PROFILE_VARIABLES[since_kilted]] = str(config_folder() / "fastdds_large_images.xml")
        _free_abandoned_segments()
    if not writable(_log_folder()):  # rclpy would refuse to start
        arguments = [*arguments, "--ros-args", "--disable-external-lib-logs"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def _free_abandoned_segments() -> None:
    """A killed process leaves its shared memory behind, and ours is large enough to add up on a robot.

    Fast DDS holds a lock for as long as a segment's owner lives; `fastdds shm clean` goes by that too.
    """
    for lock in Path("/dev/shm").glob(f"fast*s_{'[0-9a-f]' * 16}_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with suppress(OSError), lock.open("rb") as file:
            facts = segment.stat()
            if facts.st_size // 2**20 == _SEGMENT_MIB and time.time() - facts.st_mtime > _SURELY_LOCKED:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()


def _log_folder() -> Path:
    home = os.environ.get("ROS_HOME") or "~/.ros"
    return Path(os.path.expanduser(os.environ.get("ROS_LOG_DIR") or f"{home}/log"))


@cache
def message_type(kind: str) -> Any:
    module, _, name = kind.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


@cache
def has_tf() -> bool:
    try:
        message_type(TF)
    except ImportError:
        logging.getLogger("depth_fg_seg").info("tf2_msgs is not installed, so no poses go over /tf")
        return False
    return True


def build(kind: str, data: Any = None, **fields: Any) -> Any:
    if "d" in fields:
        fields["d"] = fields["d"].tolist()
    message = message_type(kind)(**fields)
    if data is not None:
        message.data.frombytes(data)  # assigning would check each byte in Python, on Humble
    return message
