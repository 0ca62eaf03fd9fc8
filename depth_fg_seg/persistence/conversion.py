"""Between a running model and the schema of a saved one."""

import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.keyframes import Keyframe
from depth_fg_seg.background.mixture import BACKGROUND_SHARE, MEAN, VARIANCE, WEIGHT, Mixture
from depth_fg_seg.background.sway import RETURNS
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.persistence.schema import Arrays, Header, SavedModel
from depth_fg_seg.pipeline import Pipeline
from depth_fg_seg.published.regpre import RegPre
from depth_fg_seg.status import Status


def _mixtures(view: FixedView) -> dict[str, Mixture]:
    color = {"pixel_color": view.color.pixels, "cell_color": view.color.regions} if view.color else {}
    return {"pixel_depth": view.pixels, "cell_depth": view.cells, **color}


def _planes(pipeline: Pipeline) -> Arrays:
    """The running model's own arrays, without their padding."""
    view, (rows, columns) = pipeline.background.fixed, pipeline.grid.cells_used
    cells = {"view.depth": view.background_depth, "view.reading_rate": view.reading_rate, "view.fill": view.fill}
    cells |= {"view.watched_for": view.watched_for, "sway.returns": view.sway.returns}
    cells |= {"sway.nearest": view.sway.nearest, "sway.farthest": view.sway.farthest}
    hits = {"pixel_depth.hits": pipeline.grid.crop(pipeline.method.hits)} if isinstance(pipeline.method, RegPre) else {}
    return {name: plane[:rows, :columns] for name, plane in cells.items()} | hits


def _without_passers_by(modes: Array) -> Array:
    """The published methods learn under the mask too, so their light modes are pictures of people."""
    weights = modes[..., WEIGHT]
    heavier = np.sum(weights[..., None, :] * (weights[..., None, :] > weights[..., None]), -1)
    return np.where((heavier < BACKGROUND_SHARE * weights.sum(-1, keepdims=True))[..., None], modes, np.float32(0))


def saved_from(pipeline: Pipeline) -> SavedModel:
    """A copy, so that frames can go on while the disk works."""
    background, (rows, columns) = pipeline.background, pipeline.grid.cells_used
    view, keyframes = background.fixed, background.map.keyframes
    arrays = {name: plane.copy() for name, plane in _planes(pipeline).items()}
    swings = arrays["sway.returns"] > RETURNS  # the other cells hold the depth of whoever passed last
    arrays |= {name: plane * swings for name, plane in arrays.items() if name.startswith("sway.")}
    for name, mixture in _mixtures(view).items():
        modes = mixture.modes() if pipeline.method.FOLLOWS_MOTION else _without_passers_by(mixture.modes())
        modes[modes[..., WEIGHT] <= 0] = 0  # a mode that was forgotten still has its mean
        arrays |= {
            f"{name}.weight": modes[..., WEIGHT],
            f"{name}.variance": modes[..., VARIANCE],
            f"{name}.mean": modes[..., MEAN:],
        }
    fronts = [np.zeros_like(each.depth) if each.front is None else each.front for each in keyframes]
    arrays |= {
        "noise.between_frames": np.array(
            background.sensor_noise.estimate if background.sensor_noise.made else [0.0] * 3
        ),
        "noise.registered": np.array(background.residual_noise.curve),
        "view.age": np.array(view.age),
        "keyframes.pose": np.array([each.pose for each in keyframes]),
        "keyframes.submap": np.array([each.submap for each in keyframes]),
        "keyframes.age": np.array([background.map.time - each.made for each in keyframes]),
        "keyframes.depth": np.array([each.depth[:rows, :columns] for each in keyframes]),
        "keyframes.front": np.array([front[:rows, :columns] for front in fronts]),
        "keyframes.fill": np.array([each.fill[:rows, :columns] for each in keyframes]),
    }
    current = keyframes.index(pipeline.registration.views[0].keyframe)
    fixed = next((index for index, each in enumerate(keyframes) if each is background.fixed_keyframe), -1)
    sizes = *pipeline.grid.shape, pipeline.grid.cell
    return SavedModel(Header(pipeline.method_name, *sizes, bool(view.color), len(keyframes), current, fixed), arrays)


def pipeline_from(saved: SavedModel) -> Pipeline:
    header, arrays = saved
    pipeline = Pipeline(header.method, (header.height, header.width))
    background, view, grid = pipeline.background, pipeline.background.fixed, pipeline.grid
    if header.color:
        view.color_model()
    for name, plane in _planes(pipeline).items():
        plane[:] = arrays[name]
    for name, mixture in _mixtures(view).items():
        fields = arrays[f"{name}.weight"][..., None], arrays[f"{name}.variance"][..., None], arrays[f"{name}.mean"]
        mixture.set_modes(np.concatenate(fields, -1))
    if arrays["noise.between_frames"][0] > 0:
        background.sensor_noise.restore(arrays["noise.between_frames"])
    background.residual_noise.restore(*arrays["noise.registered"].tolist())

    padding = [(0, 0), *((0, padded - used) for padded, used in zip(grid.cell_shape, grid.cells_used, strict=True))]
    images = [np.pad(arrays[f"keyframes.{name}"], padding) for name in ("depth", "fill", "front")]
    keyframes, poses = background.map.keyframes, arrays["keyframes.pose"].copy()
    for pose, submap, age, *cells in zip(
        poses, arrays["keyframes.submap"].tolist(), arrays["keyframes.age"].tolist(), *images, strict=True
    ):
        keyframes.append(Keyframe(pose, submap, -age, *cells))
    background.resume(
        keyframes[header.fixed] if header.fixed >= 0 else None, keyframes[header.current], float(arrays["view.age"])
    )
    pipeline.registration.adopt(keyframes[header.current], at_rest=header.current == header.fixed)
    pipeline.status = Status(loaded=True)
    return pipeline
