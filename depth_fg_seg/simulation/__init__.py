"""Generated rooms, people and sensors, for the demo, the tests and the benchmarks. drive.py has an example."""

from depth_fg_seg.simulation import rooms, sensors
from depth_fg_seg.simulation.drive import Drive, pinhole
from depth_fg_seg.simulation.paths import Path, Wheels, camera_pose
from depth_fg_seg.simulation.people import Person
from depth_fg_seg.simulation.shapes import Box

__all__ = ["Box", "Drive", "Path", "Person", "Wheels", "camera_pose", "pinhole", "rooms", "sensors"]
