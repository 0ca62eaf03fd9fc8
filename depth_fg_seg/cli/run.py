"""depth_fg_seg run."""

import logging
import time
from argparse import Namespace
from collections import Counter
from contextlib import closing
from dataclasses import replace

from depth_fg_seg.cli import common
from depth_fg_seg.cli.main import INTERRUPTED
from depth_fg_seg.evaluation.peers import PEERS, Peer
from depth_fg_seg.outputs.files import open_writer
from depth_fg_seg.outputs.folder import PICTURES
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.writer import WriteOptions, refuse_existing
from depth_fg_seg.parameters import Configuration
from depth_fg_seg.result import PoseHint, State
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.saved_model import load_at_start, size_problem
from depth_fg_seg.sources.zone_frames import ZoneFrames

_log = logging.getLogger("depth_fg_seg")


def main(arguments: Namespace) -> int:
    began, settings = time.monotonic(), common.configuration(arguments)
    segmenter = _segmenter(arguments, settings)
    if not segmenter.uses_color:
        settings = replace(settings, pairing=replace(settings.pairing, use_color=False))
    recording = open_recording(arguments.input, common.read_options(arguments, settings))
    _check_outputs(arguments)
    extras = frozenset(arguments.extras or ())
    zones, odom_frame = settings.segmenter.zones, settings.pairing.odom_frame
    if zones and not recording.has_calibration:
        raise ValueError("zones need the camera's intrinsics; pass --intrinsics or --camera-info")
    writer = open_writer(arguments.out, WriteOptions(extras, recording.has_color, arguments.overwrite, odom_frame))

    tally: Counter[str] = Counter()
    robot, placed, causes = RobotPoses(), set[str](), dict[str, str]()
    with common.noting_interrupts() as interrupts:
        with closing(writer), common.progress(recording, recording.length) as framesets:
            for frameset in framesets:
                if not tally and (problem := size_problem(segmenter.shape, frameset.depth.shape)):
                    raise ValueError(problem)
                if zones:
                    _locate_zones(frameset, settings, robot)
                result = frameset.segment(segmenter)
                valid = result.state is State.TRACKING
                writer.add(frame := Segmented(frameset, result, segmenter, valid, odom_frame, settings.node.voxel_size))
                placed.update(zone.name for zone in frame.zones if zone.pose is not None)
                causes.update((zone.name, zone.cause) for zone in frame.zones if valid)
                tally.update(
                    frames=1,
                    colour=int(frameset.color is not None),
                    pose=int(frameset.pose is not None),
                    distrusted=int(result.pose_hint is PoseHint.DISTRUSTED),
                    foreground=int(result.mask.any()),
                    **{result.state.value: 1},
                )
                if interrupts:
                    break
        if arguments.save_model and not interrupts:
            segmenter.save(arguments.save_model)

    states = ", ".join(f"{tally[state]} {state}" for state in State if tally[state])
    done = f"{'Interrupted after ' if interrupts else ''}{tally['frames']} frames ({states})"
    poses = f"{tally['pose']} with a pose ({tally['distrusted']} distrusted), " if recording.has_poses else ""
    found = f"{tally['colour']} with colour, {poses}{tally['foreground']} with foreground"
    print(f"{done}, {found}, in {time.monotonic() - began:.1f} s, to {arguments.out}")
    if not recording.has_calibration:
        print("The input has no calibration, so there are no objects; pass --intrinsics or --camera-info")
    if lost := [f"zone {name!r} was never found: {cause}" for name, cause in causes.items() if name not in placed]:
        raise ValueError("; ".join(lost))
    return INTERRUPTED if interrupts else 0


def _locate_zones(frameset: Frameset, settings: Configuration, robot: RobotPoses) -> None:
    odom_frame = settings.pairing.odom_frame
    for message in frameset.tf_messages(odom_frame):
        robot.add(message)
    why_no_pose = "the input gives none" if frameset.pose is None else ""
    frameset.zone_frames = ZoneFrames.look_up(settings.segmenter.zones, robot, odom_frame, frameset.stamp, why_no_pose)


def _segmenter(arguments: Namespace, settings: Configuration) -> Segmenter:
    if arguments.method in PEERS:
        models = arguments.load_model or arguments.save_model or settings.node.model_path
        is_bag = arguments.out.suffix.lower() in (".mcap", ".db3")
        if models or is_bag or settings.segmenter.zones or "background" in (arguments.extras or ()):
            raise ValueError(f"{arguments.method} gives only masks: no model, background, zones or bag")
        return Peer(arguments.method)
    segmenter = Segmenter(**vars(settings.segmenter))
    if arguments.load_model:
        segmenter.load(arguments.load_model)
    elif settings.node.model_path and (warning := load_at_start(segmenter, settings.node.model_path)):
        _log.warning(warning)
    return segmenter


def _check_outputs(arguments: Namespace) -> None:
    """Before the work, not after it."""
    source, out = arguments.input.resolve(), arguments.out.resolve()
    if source in (out / name for name in PICTURES) or (source == out and source.is_file()):
        raise ValueError(f"--out would replace the input, {arguments.input}")
    if arguments.save_model:
        if arguments.save_model.resolve() in (out, source):
            raise ValueError(f"--save-model would replace {arguments.save_model}, which is the input or --out")
        refuse_existing(arguments.save_model, arguments.overwrite)
