"""The process of segmenter_node: start, signals and exit."""

import os
import signal
import sys
import threading
from typing import Any

from depth_fg_seg.host.process import how_to_install, tune_for_frames


def main() -> None:
    # Until the node is up there is nothing to lose, and an exception in an import would only print a traceback.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))
    tune_for_frames()
    try:
        from depth_fg_seg.ros import context
        from depth_fg_seg.ros.node import SegmenterNode
    except ModuleNotFoundError as error:
        sys.exit(f"segmenter_node needs {error.name}: {how_to_install(error.name)}")
    try:
        context.start(sys.argv)
        node = SegmenterNode()
    except (ValueError, TypeError, RuntimeError) as error:
        sys.exit(f"segmenter_node: {error}")
    _run(node)


def _run(node: Any) -> None:
    """Spin in a thread, so that a signal is answered even while that one compiles or saves."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    executor, stop = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)
    # Python writes a signal's number here at once, whichever thread the signal lands on. 0 is the executor's end.
    ended, end = os.pipe()
    os.set_blocking(end, False)
    signal.set_wakeup_fd(end)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)

    def spin() -> None:
        try:
            node.autostart()
            while not stop.is_set():
                executor.spin_once()
        finally:
            os.write(end, b"\0")

    spinner = threading.Thread(target=spin, name="executor", daemon=True)
    spinner.start()
    signalled = os.read(ended, 1) != b"\0"
    stop.set()
    node.finish()
    executor.wake()
    spinner.join(1.0)
    status = 0 if signalled else 1
    if spinner.is_alive():
        os._exit(status)  # the interpreter's own exit would pull LLVM from under a compiling thread
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    sys.exit(status)
