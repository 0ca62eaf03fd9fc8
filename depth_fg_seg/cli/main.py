"""The entry point: one line and an exit status for each way of failing."""

import logging
import os
import sys
from importlib import import_module

from depth_fg_seg.cli.arguments import make_parser
from depth_fg_seg.host.process import how_to_install, tune_for_frames

INTERRUPTED = 130

_MODULES = {"eval": "evaluate"}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    ours = argv.index("--ros-args") if "--ros-args" in argv else len(argv)
    arguments = make_parser().parse_args(argv[:ours] if argv[:1] == ["play"] else argv)
    arguments.ros_args = argv[ours:]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("depth_fg_seg").setLevel(logging.INFO)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # we name a damaged file ourselves
    tune_for_frames()
    try:
        return int(
            import_module(f"depth_fg_seg.cli.{_MODULES.get(arguments.command, arguments.command)}").main(arguments)
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    except ModuleNotFoundError as error:
        cause = f"this needs {error.name}: {how_to_install(error.name)}"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, MemoryError) as error:
        cause = str(error) or "out of memory"
    print(f"depth_fg_seg {arguments.command}: error: {' '.join(cause.splitlines())}", file=sys.stderr)
    return 1
