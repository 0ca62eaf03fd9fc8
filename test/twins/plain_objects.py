"""The twins of the kernels in objects/. A sample, a hill or a track is a plain object with the record's fields."""

import math
from itertools import chain, product
from types import SimpleNamespace

import cv2
import numpy as np
from plain_cells import clip, is_inside, nearest, transformed, twin_of

from depth_fg_seg.objects import boxes, density, floor, grouping, labels, occupancy, probes, samples, tracker
from depth_fg_seg.objects.grouping import BODY_AREA
from depth_fg_seg.objects.probes import HIDDEN, NO_READING, OUT_OF_VIEW, SEEN


def _cells_around(plane, y, x):
    return [cell for cell in product(range(y - 1, y + 2), range(x - 1, x + 2)) if is_inside(plane, *cell)]


@twin_of(samples._read_cells)
def read_cell(depth, mask, cell):
    """From one cell's pixels: how many are in the mask, and the middle reading, or else the nearest."""
    under, step = depth * mask, cell // 3 + 1
    choices = [under[cell // 2, cell // 2]] if mask.sum() == cell**2 else []
    choices += [each[each > 0].min() for each in (under[::step, ::step], under) if each.any()]
    return mask.sum(), next(filter(None, choices), 0)


@twin_of(samples._place)
def place(pixels, depths, cell, rays, to_ground):
    """A cell on an outline or in a hole takes the depth of the fullest cell beside it that is in front."""
    for y, x in np.argwhere(pixels):
        depth, others = depths[y, x], [each for each in _cells_around(pixels, y, x) if depths[each]]
        if depth:
            others = [
                each for each in others if pixels[each] > pixels[y, x] and depths[each] < depth - samples._DEPTH_STEP
            ]
        if z := depths[max(others, key=pixels.__getitem__, default=(y, x))] / 1e3:
            right, down, area = rays[y, x]
            yield (
                *transformed(to_ground, z * np.array([right, down, 1])),
                z,
                pixels[y, x],
                pixels[y, x] * area * z**2,
                y,
                x,
            )


def _together(parts):
    x, y = np.average([(each.x, each.y) for each in parts], 0, [each.area for each in parts])
    area, pixels = np.sum([(each.area, each.pixels) for each in parts], 0)
    return SimpleNamespace(x=x, y=y, area=area, pixels=pixels, top=max(each.top for each in parts))


@twin_of(density._fill_bins, density._spread, density._climb)
def hills(points):
    """The hills, the saddles between them, and the hill of each sample."""
    keys, inside = [(each.x // density._BIN, each.y // density._BIN) for each in points], {}
    for key, each in zip(keys, points, strict=True):
        inside.setdefault(key, []).append(SimpleNamespace(top=each.z, **vars(each)))
    bins, squares = list(map(_together, inside.values())), np.array(list(inside))
    places = np.array([(each.x, each.y) for each in bins])
    apart = np.where(
        abs(squares[:, None] - squares).max(2) <= 2, np.linalg.norm(places[:, None] - places, axis=2), np.inf
    )
    heights = np.maximum(1 - (apart / density._RADIUS) ** 2, 0) ** 2 @ [each.area for each in bins]
    touch = apart < density._ADJACENT
    tops = (touch * heights).argmax(1)
    while (tops != tops[tops]).any():
        tops = tops[tops]
    peaks, lowest = np.unique(tops), 0
    while len(peaks := peaks[heights[peaks] >= lowest]) > density.MOST_HILLS:
        lowest = 1.3 * lowest + 1e-5
    hill_of = [np.searchsorted(peaks, top) if top in peaks else -1 for top in tops]
    found = [
        SimpleNamespace(peak=heights[peak], **vars(_together([bins[each] for each in np.flatnonzero(tops == peak)])))
        for peak in peaks
    ]
    saddles = np.full((len(peaks), len(peaks), 2), (0, -np.inf))
    for one, other in np.argwhere(touch):
        if -1 not in (pair := (hill_of[one], hill_of[other])) and pair[0] != pair[1]:
            saddles[pair] = np.maximum(
                saddles[pair], (heights[[one, other]].min(), min(bins[one].top, bins[other].top))
            )
    return found, saddles, list(map(dict(zip(inside, hill_of, strict=True)).get, keys))


def _place_of(each):
    return np.array([each.x, each.y])


def distance(step, place):
    """The part of the step that is along the ray counts less, the farther away the place is."""
    far = math.hypot(*place)
    along, across = step @ place / far, (step[0] * place[1] - step[1] * place[0]) / far
    return math.hypot(along / (1 + (far / grouping._NOISY_RANGE) ** 2), across)


def _is_part(small, large, apart, saddle):
    (lower, higher), (valley, touching) = sorted((small.top, large.top)), saddle
    if not valley and math.dist(_place_of(small), _place_of(large)) > 1.5 * grouping._BODY_LENGTH:
        return False
    two_heads = small.area >= BODY_AREA and lower - touching > grouping._HEAD
    if valley > grouping._VALLEY * min(small.peak, large.peak) and not two_heads:
        return True
    is_limb = small.area < grouping._LIMB_SHARE * large.area or small.area < BODY_AREA <= large.area
    if higher < grouping._LYING_HEIGHT:
        reach = grouping._BODY_LENGTH * (1 if is_limb else 2 / 3)
    else:
        reach = grouping._LIMB if is_limb or lower < grouping._LEG_SHARE * higher else grouping._TRUNK
    return apart < reach * min(math.sqrt(large.area / BODY_AREA), 1)


@twin_of(grouping.join)
def join(hills, saddles, only_trunks):
    """In rounds, until no hill joins another."""
    before = None
    while before != (before := [each.owner for each in hills]):
        for index, small in enumerate(hills):
            best, least = None, grouping._TRUNK if only_trunks else math.inf
            for other, large in enumerate(hills):
                if small.owner == index != other == large.owner and large.area >= small.area:
                    apart = distance(_place_of(small) - _place_of(large), _place_of(large))
                    if apart < least and _is_part(small, large, apart, saddles[index, other]):
                        if small.claim >= 0 and large.claim >= 0 and apart >= grouping._TRUNK:
                            small.held = large.held = True
                        else:
                            best, least = large, apart
            if best:
                vars(best).update(
                    vars(_together([small, best])), peak=max(small.peak, best.peak), claim=max(small.claim, best.claim)
                )
                saddles[best.owner] = saddles[:, best.owner] = saddles[[best.owner, index]].max(0)
                for each in hills:
                    each.owner = best.owner if each.owner == index else each.owner


def _bodies(hills, fewest_pixels=0):
    return [each for index, each in enumerate(hills) if each.owner == index and each.pixels >= fewest_pixels]


@twin_of(tracker._predict)
def predict(tracks, hills, ground, seconds, missed):
    for index, track in enumerate(tracks):
        was_seen, track.hill = track.hill >= 0 and not missed, -1
        track.unseen += seconds
        track.alive = track.alive and track.unseen <= tracker.MEMORY and bool(track.id or was_seen)
        if not track.alive:
            continue
        place, velocity = np.array([[track.x, track.y, track.z], [track.vx, track.vy, track.vz]])
        last, expected = transformed(np.linalg.inv(ground), np.array([place, place + track.unseen * velocity]))[:, :2]
        (track.last_x, track.last_y), (track.expected_x, track.expected_y) = last, expected
        apart, hill = min((distance(_place_of(each) - expected, expected), each.owner) for each in _bodies(hills))
        if track.apart >= tracker._ESTABLISHED and apart < tracker._CLAIM:
            hills[hill].claim = index


@twin_of(tracker._match)
def match(tracks, hills, fewest_pixels, seconds):
    """The cheapest pairs first. The gate lies around the whole way from the last place to the expected one."""
    pairs = []
    for (index, track), hill in product(enumerate(tracks), _bodies(hills, fewest_pixels)):
        last, place = np.array([track.last_x, track.last_y]), _place_of(hill)
        way, straying = (track.expected_x, track.expected_y) - last, tracker._STRAYING * track.unseen
        on_way = last + way * clip((place - last) @ way / (way @ way + 1e-9), 0, 1)
        if track.alive and distance(place - on_way, place) <= tracker._GATE + straying + tracker._DODGING * seconds:
            cost = distance(place - last - way, place) + abs(hill.area**0.5 - track.area**0.5) / 2 + straying
            pairs.append((cost + (0 if track.id else tracker._CLAIM), index, hill.owner))
    for _, track, hill in sorted(pairs):
        if tracks[track].hill < 0 and hills[hill].track < 0:
            tracks[track].hill, hills[hill].track = hill, track


def _correct(track, hill, ground):
    """Kalman's equations, with a column of the state for each direction."""
    t, velocity = track.unseen, [track.vx, track.vy, track.vz] @ ground[:3, :2]
    state, onward = np.array([[track.expected_x, track.expected_y], velocity]), np.array([[1, t], [0, 1]])
    error, noise = _place_of(hill) - state[0], tracker._SWAY**2 + (tracker._RANGE_NOISE * (hill.x**2 + hill.y**2)) ** 2
    covariance = onward @ [[track.variance, track.covariance], [track.covariance, track.speed_variance]] @ onward.T
    covariance[0, 0] += (tracker._WIDTH * (hill.area - track.area) / max(hill.area, track.area)) ** 2
    kept = math.exp(-t / tracker._SURPRISE_TIME)
    surprise = kept * np.array([track.surprise_x, track.surprise_y]) + (1 - kept) * error / math.sqrt(
        covariance[0, 0] + noise
    )
    acceleration = tracker._ACCELERATION * (1 + (math.hypot(*surprise) / tracker._SURPRISE) ** 4)
    covariance += acceleration * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
    gain = covariance[0] / (covariance[0, 0] + noise)
    place, velocity = (state + np.outer(gain, error)) @ ground[:3, :2].T
    (track.variance, track.covariance), (_, track.speed_variance) = covariance - np.outer(gain, covariance[0])
    (track.x, track.y, track.z), (track.vx, track.vy, track.vz) = place + ground[:3, 3], velocity
    (track.surprise_x, track.surprise_y), track.area, track.unseen = surprise, hill.area, 0
    track.age, track.frames, track.pixels = track.age + t, track.frames + 1, track.pixels + hill.pixels
    track.apart += t if hill.area >= BODY_AREA and not hill.held else 0


@twin_of(tracker._update)
def update(tracks, hills, ground, fewest_pixels):
    """The largest of the hills that are left take the free tracks."""
    left = sorted((each for each in _bodies(hills, fewest_pixels) if each.track < 0), key=lambda each: each.area)
    for index, track in enumerate(tracks):
        if track.alive and track.hill >= 0:
            _correct(track, hills[track.hill], ground)
        elif not track.alive and left:
            hill = left.pop()
            vars(track).update(dict.fromkeys(vars(track), 0), alive=True, frames=1, area=hill.area, pixels=hill.pixels)
            track.x, track.y, track.z = transformed(ground, np.array([hill.x, hill.y, 0]))
            track.variance, track.speed_variance = (2 * tracker._SWAY) ** 2, tracker._WALKING_SPEED**2
            track.hill, hill.track = hill.owner, index
    return max((index + 1 for index, each in enumerate(tracks) if each.alive), default=0)


@twin_of(tracker._name)
def name(tracks, hills, points, confirming_pixels, last_id):
    alive = [each for each in tracks if each.alive]
    ids = chain(range(last_id + 1, tracker._LAST_ID + 1), range(1, last_id))
    for track in alive:
        has_lasted = track.age >= tracker._CONFIRMING_TIME and track.frames >= tracker._CONFIRMING_FRAMES
        if not track.id and (has_lasted or track.pixels >= confirming_pixels):
            track.id = last_id = next(new for new in ids if all(each.id != new for each in alive))
    for point in points:
        if point.group >= 0:
            point.group = hills[hills[point.group].owner].track
    return last_id


@twin_of(boxes._measure)
def box(points, pixels, areas, cell, ground):
    """The position, size and pose of one object: the smallest of 32 upright boxes, with x along its length."""
    one_cell, choices = cell * math.sqrt(areas.sum() / pixels.sum()), []
    for yaw in np.radians(90 - np.arange(32) * 180 / 32):
        pose = np.eye(4)
        pose[:3, :3] = cv2.Rodrigues(np.array([0, 0, yaw]))[0]
        along = points @ pose[:3, :3]
        size, pose[:3, 3] = np.ptp(along, axis=0), pose[:3, :3] @ (along.min(0) + along.max(0)) / 2
        if size[0] >= size[1]:
            choices.append((np.prod(size[:2] + one_cell), np.maximum(size, one_cell), ground @ pose))
    return transformed(ground, np.average(points, 0, pixels)), *min(choices, key=lambda each: each[0])[1:]


@twin_of(labels._copy_borders, labels._paint)
def paint(ids, depths, cell, depth, mask):
    """From the id and depth of each cell with a sample. A pixel takes the object that is nearest to it in depth."""
    image = np.zeros(mask.shape, int)
    for y, x in np.argwhere(mask):
        if own := depths[home := (y // cell, x // cell)]:
            others = [each for each in _cells_around(ids, *home) if ids[each] not in (0, ids[home])]
            choices = [home, *(each for each in others if abs(depths[each] - own) > labels._DISTINCT)]
            # Only the next object in front and the next behind can take a pixel.
            before = max((each for each in choices if depths[each] < own), key=depths.__getitem__, default=home)
            behind = min((each for each in choices if depths[each] > own), key=depths.__getitem__, default=home)
            image[y, x] = ids[min(home, before, behind, key=lambda each: abs(depths[each] - (depth[y, x] or own)))]
    return image


@twin_of(occupancy._count)
def objects_in(zone, to_zone, points):
    """The groups that have a sample in the zone."""
    found, outline = set(), np.float32(zone.points)
    for point in points:
        x, y, z = transformed(to_zone, np.array([point.x, point.y, point.z]))
        if zone.min_height <= z <= zone.max_height and cv2.pointPolygonTest(outline, (x, y), False) > 0:
            found.add(point.group)
    return found - {-1}


class Sight:
    """What a camera sees of points in a zone's frame."""

    def __init__(self, camera, to_camera, depth, unknown):
        self.camera, self.to_camera, self.depth, self.unknown = camera, to_camera, depth, unknown

    def pixel(self, point):
        """Row, column and depth, or None out of view."""
        camera, moved, nothing = self.camera, transformed(self.to_camera, np.array(point)), np.zeros(3)
        column, row = cv2.projectPoints(moved, nothing, nothing, camera.matrix, np.array(camera.distortion))[0].ravel()
        in_view = math.hypot(*moved[:2]) < moved[2] and is_inside(self.depth, nearest(row), nearest(column))
        return (nearest(row), nearest(column), moved[2]) if in_view else None

    def readings(self, rows, columns):
        return self.depth[np.clip(rows, 0, self.depth.shape[0] - 1), np.clip(columns, 0, self.depth.shape[1] - 1)]

    def is_hole(self, point):
        """Whether readings are missing from here up, and to one side, as behind a shin."""
        if not (pixel := self.pixel(point)) or self.depth[pixel[:2]]:
            return False
        row, column, z = pixel
        wide, high = (np.multiply(probes._SHIN, (self.camera.fx, self.camera.fy)) / z).astype(int) + 1
        rows = row - np.arange(5)[:, None] * high // 4
        return not all(self.readings(rows, [column, column + side]).any() for side in (-wide, wide))

    def look(self, point, is_lowest):
        if not (pixel := self.pixel(point)):
            return OUT_OF_VIEW if is_lowest else SEEN
        row, column, z = pixel
        reading, unknown = self.depth[row, column], self.unknown[row, column]
        if not (reading or unknown):
            steps = (int(probes._DROPOUT * self.camera.fx / z) + 1) * np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])
            reading = self.readings(row + steps[0], column + steps[1]).max()
        if reading and reading < 1e3 * z:
            return HIDDEN
        doubted = (unknown or not reading) if is_lowest else (unknown and not reading)
        return NO_READING if doubted else SEEN

    def hiding_place(self, x, y, z, is_lowest):
        """Why this probe is not seen, if three more in a square with it are not either."""
        if not (reason := self.look((x, y, z), is_lowest)):
            return SEEN
        squares = (
            product((x, x + dx), (y, y + dy), [z]) for dx, dy in product((-probes._PITCH, probes._PITCH), repeat=2)
        )
        return reason if any(all(self.look(each, is_lowest) for each in square) for square in squares) else SEEN


@twin_of(occupancy._search)
def doubt(zone, floor_height, sight):
    """Why an empty zone is not clear, or SEEN. `floor_height` is in its frame."""
    low, high, lift = zone.min_height, zone.max_height, occupancy._LOWEST
    floor_height = min(floor_height, lift / 2)
    bottom = floor_height if low - lift < floor_height < high else low
    lowest = min(bottom + lift, (max(bottom, low) + high) / 2)
    layers, reason = np.arange(lowest, high, occupancy._LAYER)[: occupancy._LAYERS], SEEN
    for x, y, is_sparse in probes.probes_in(np.array(zone.points)):
        reason = max(reason, NO_READING if sight.is_hole((x, y, bottom)) else SEEN)
        if (
            is_sparse
            and (reason := max(reason, *(sight.hiding_place(x, y, z, z == lowest) for z in layers))) > NO_READING
        ):
            break
    return reason


@twin_of(floor._ground_frames)
def ground_frame(plane, pose):
    """On the floor under the camera. Ahead is where it looks, or else the top of its picture when it looks down."""
    up, place, ground = plane[:3], pose[:3, 3], np.eye(4)
    rise = up @ pose[:3, 2]
    left = np.cross(up, pose[:3, 2] if abs(rise) < 0.97 else rise * pose[:3, 1])
    left /= np.linalg.norm(left)
    ground[:3] = np.transpose([np.cross(left, up), left, up, place - (up @ place + plane[3]) * up])
    return ground


@twin_of(floor._find_planes)
def floors(depths, rays, up):
    """From a lattice of readings: for each kind of floor, the plane and its share of the picture, or None."""
    rays, inverse = np.c_[rays[depths > 0], np.ones(np.count_nonzero(depths))], 1e3 / depths[depths > 0]

    def fitted(which):
        return np.linalg.lstsq(rays[which], inverse[which], rcond=None)[0]

    def errors(plane):
        return (rays @ plane - inverse) / floor._TOLERANCE / (1 + np.linalg.norm(plane))

    def kinds(plane):
        down, pitch = plane / np.linalg.norm(plane), math.degrees(math.atan2(plane[2], plane[1]))
        upright = abs(down[0]) < floor._SIN_ROLL
        return upright and -35 < pitch <= 70, upright and 70 < pitch < 105, -down @ up > floor._COS_SAME

    trials = []
    for trial in range(floor._TRIALS):
        step = depths.shape[1] * (1 + trial % 3) // 2 + 3 + trial % 7
        three = np.arange(trial * len(inverse) // floor._TRIALS, len(inverse), step)[:3]
        if np.linalg.matrix_rank(rays[three]) == 3:
            off = errors(plane := fitted(three))
            trials.append((plane, ((abs(off) < 1).sum() - floor._BEHIND * (off > 3).sum()) / depths.size))
    for kind in range(3):
        fitting = [(plane, share) for plane, share in trials if kinds(plane)[kind] and share > floor._LEAST_SHARE]
        plane, share = max(fitting, key=lambda each: each[1], default=(None, 0))
        for _ in range(floor._REFITS if share else 0):
            last, plane = plane, fitted(abs(errors(plane)) < 1)
        settled = share and abs(plane - last).sum() < floor._SETTLED * np.linalg.norm(last) and kinds(plane)[kind]
        yield (*plane, share) if settled else None
