import os
import sys
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]
INTERFACES = str(Path(sys.prefix, "interfaces"))  # from build_interfaces.py
sys.path[:0] = [str(ROOT / "test"), str(ROOT), INTERFACES]

# Child processes find the package, and their DDS traffic stays on this machine and in this run.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*sys.path[:3], os.environ.get("PYTHONPATH")]))
import_module("depth_fg_seg.ros.isolation").isolate()


@pytest.fixture
def recordings():
    folder = ROOT.parent / "shared" / "data" / "recorded"
    if not folder.is_dir():
        pytest.skip(f"the recordings are not in {folder}")
    return folder


@pytest.fixture
def walkers(recordings):
    return recordings.parent / "moving" / "walkers"


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    from depth_fg_seg import Segmenter
    from depth_fg_seg.ros import context

    Segmenter().warm_up()  # fills the cache, so that each node starts quickly
    context.start([])
    yield
    rclpy.shutdown()


@pytest.fixture
def new_rig(ros, tmp_path):
    from rig import Rig

    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Rig(tmp_path)))


@pytest.fixture
def rig(new_rig):
    return new_rig()


settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
