"""What each process of forked.py starts with. It must leave no thread running, as none survives a fork."""

from importlib import import_module

import cv2

from depth_fg_seg import Segmenter
from depth_fg_seg.sources import compressed_depth

for module in "depth_fg_seg.ros.node", "depth_fg_seg.cli.play":
    import_module(module)
cv2.setNumThreads(0)
Segmenter().warm_up()
compressed_depth.warm_up()
