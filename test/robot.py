"""A generated drive as a robot publishes it, and what the Python API makes of it."""

from functools import cache

import numpy as np

from depth_fg_seg import Segmenter
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.quaternions import matrix_of, motion_of
from depth_fg_seg.geometry.transforms import SECOND, Transform, TransformTree
from depth_fg_seg.simulation import sensors
from depth_fg_seg.simulation.drive import Drive, pinhole
from depth_fg_seg.simulation.paths import Path
from depth_fg_seg.simulation.people import Person

CAMERA = pinhole((120, 160))
DRIVE = Drive(
    path=Path([0.5, 3], x=[-2, -1], yaw=[0, 15]), people=[Person(Path([0.6, 4], x=1, y=[-2, 2]))], camera=CAMERA
)
EPOCH = 1000  # seconds
STATIC = [
    Transform(0, "base", "mast", (0.1, 0.0, 0.9, 0.0, 0.0, 0.0, 1.0)),
    Transform(0, "mast", "camera", (0.05, 0.02, 0.0, -0.5, 0.5, -0.5, 0.5)),
]

AZURE_KINECT = CameraModel.checked(  # its narrow mode at a quarter of the size
    (144, 160), [[126, 0, 81], [0, 126, 73], [0, 0, 1]], (5.17, 3.35, 0, 0, 0.17, 5.5, 5.06, 0.91)
)
CELL = [[1.5, -0.9], [2.5, -0.9], [2.5, 0.2], [1.5, 0.2]]
VISIT = Drive(
    path=Path(x=-0.8, z=1.9, pitch=25),
    people=[Person(Path([0.9, 2.8], x=2, y=[-2.8, -0.5]))],
    camera=AZURE_KINECT,
    sensor=sensors.TIME_OF_FLIGHT,
)


@cache
def visit():
    """A fixed camera sees someone walk into CELL."""
    return list(VISIT.frames(3, 10))


@cache
def frames(count=20, rate=10):
    """(depth, seconds), with stamps that fall between those of the transforms."""
    return [(frame.reading, frame.stamp) for frame in DRIVE.frames(count / rate, rate, start=0.002)]


@cache
def odometry(seconds=2, rate=200):
    unmount = np.linalg.inv(matrix_of(STATIC[0].motion) @ matrix_of(STATIC[1].motion))
    return [
        Transform(stamp_at(tick / rate), "odom", "base", motion_of(DRIVE.odometry.pose(tick / rate) @ unmount))
        for tick in range(seconds * rate + 1)
    ]


def stamp_at(seconds):
    return round((EPOCH + seconds) * SECOND)


def poses(frames, moving):
    """To the last bit as a node finds them, so that masks can be compared exactly."""
    for _, seconds in frames:
        tree, stamp = TransformTree(), stamp_at(seconds)
        for transform in *STATIC, *(each for each in moving if abs(each.stamp - stamp) < SECOND // 10):
            tree.add(transform, static=transform in STATIC)
        yield tree.lookup("odom", "camera", stamp)


def results(frames, poses=None, camera=CAMERA):
    segmenter, lens = Segmenter(), {"intrinsics": camera.matrix, "distortion": camera.distortion} if camera else {}
    return [
        segmenter.apply(depth, None, stamp_at(seconds) / SECOND, pose=pose, **lens)
        for (depth, seconds), pose in zip(frames, poses or [None] * len(frames), strict=True)
    ]


def masks(*arguments, **options):
    return [result.mask for result in results(*arguments, **options)]


def write_bag(path, kind="mcap", space="", loops=1):
    """With each static transform in a message of its own, and odometry that is recorded 30 ms late."""
    from encoders import BagWriter

    with BagWriter(path, kind) as bag:
        for transform in STATIC:
            bag.add_tf(f"{space}/tf_static", [transform], 0)
        events = [(each.stamp / SECOND - EPOCH + 0.03, each) for each in odometry()]
        events += [(seconds, depth) for depth, seconds in frames()]
        for loop in range(loops):
            bag.delay = 3 * loop
            for seconds, event in sorted(events, key=lambda each: each[0]):
                if isinstance(event, Transform):
                    bag.add_tf(f"{space}/tf", [event], seconds)
                else:
                    bag.add_image(f"{space}/depth/image", event, "16UC1", seconds)
                    bag.add_info(f"{space}/depth/camera_info", CAMERA.shape, seconds, CAMERA.matrix)
    return path


def calibrated_masks(frames, intrinsics):
    """Of (depth, colour, stamp)."""
    segmenter = Segmenter()
    return [segmenter.apply(*frame, intrinsics=intrinsics).mask for frame in frames]
