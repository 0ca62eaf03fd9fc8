from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")
NAME = "depth_fg_seg"

setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{folder}", glob(f"{folder}/*.*"))
            for folder in ("launch", "config", "config/cameras", "config/recipes")
        ),
    ],
    python_requires=">=3.10",
    install_requires=[
        "llvmlite",
        "numba>=0.55",
        "numpy>=1.21",
        "opencv-python-headless>=4.5.4",
        "pillow",
        "pyyaml",
        "tqdm",
    ],
    extras_require={
        "bags": ["rosbags>=0.11.9", "lz4", 'backports.zstd; python_version < "3.14"'],
        "ros": [
            "ros-rclpy",
            "ros-rmw-fastrtps-cpp",
            "ros-builtin-interfaces",
            "ros-diagnostic-msgs",
            "ros-geometry-msgs",
            "ros-lifecycle-msgs",
            "ros-rcl-interfaces",
            "ros-sensor-msgs",
            "ros-std-msgs",
            "ros-std-srvs",
            "ros-visualization-msgs",
        ],
        "test": ["pytest", "hypothesis", "psutil"],
    },
    entry_points={
        "console_scripts": [f"{NAME} = {NAME}.cli.main:main", f"segmenter_node = {NAME}.ros.main:main"],
    },
)
