"""setup.py and package.xml declare what the code imports."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
ON_PYPI = {"cv2": "opencv-python-headless", "PIL": "pillow", "yaml": "pyyaml", "backports": "backports.zstd"}
IN_ROSDEP = {"cv2": "python3-opencv", "PIL": "python3-pil", "llvmlite": "python3-numba"}
ONLY_FROM_PIP = {"rosbags", "lz4", "backports"}
ONLY_FROM_ROSDEP = {"cv_bridge", "launch", "launch_ros", "tf2_msgs", "vision_msgs"}


def imported():
    """The node imports a message package by the name of a type that it sends or takes."""
    names = {"tf2_msgs"}
    for path in ROOT.glob("depth_fg_seg/outputs/*.py"):
        names |= set(re.findall(r'"(\w+)/msg/', path.read_text()))
    for path in *ROOT.glob("depth_fg_seg/**/*.py"), *ROOT.glob("launch/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module.partition(".")[0])
    return names - {*sys.stdlib_module_names, "compression", "depth_fg_seg"}


def test_pip_installs_each_imported_package():
    declared = set(re.findall(r"""["']([\w.-]+)""", (ROOT / "setup.py").read_text()))
    for name in imported() - ONLY_FROM_ROSDEP:
        assert {ON_PYPI.get(name, name), f"ros-{name.replace('_', '-')}"} & declared, name


def test_rosdep_installs_each_imported_package():
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    for name in imported() - ONLY_FROM_PIP:
        assert {IN_ROSDEP.get(name, name), f"python3-{name}"} & declared, name
