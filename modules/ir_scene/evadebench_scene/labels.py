"""The true boxes of a frame, computed from the geometry that was drawn."""

from dataclasses import dataclass

import numpy as np

from evadebench_scene.projection import COLUMN, DEVIATION, ENERGY, ROW
from evadebench_scene.radiometry import Band, Doubles, band_radiance, through_air
from evadebench_scene.renderer import Exposure, Sighting
from evadebench_scene.sensor import glare_at
from evadebench_scene.shapes import SKIN_TEMPERATURE

BLUR_MARGIN = 1.5  # [pixels] added to each side of a box
LEAST_CONTRAST = 0.01  # Under this, an object is lost in glare and has no label
LEAST_SHARE_IN_FRAME = 0.1  # of its box, for an object whose centre is outside the frame
_RADII = np.geomspace(1, 1000, 120)  # [pixels]


@dataclass(frozen=True)
class Label:
    """One visible object."""

    kind: str
    box: tuple[float, float, float, float]  # left, top, right, bottom, within the frame [pixels]
    size: float  # its longest side in the frame, without the margin [pixels]
    range: float  # [m]
    contrast: float  # of its skin, plume or bloom, as a share of the gain's window


def _frame_size(exposure: Exposure) -> tuple[int, int]:
    height, width = exposure.pixels.shape
    return width, height


def _label(
    exposure: Exposure, kind: str, centre: Doubles, outline: Doubles, depth: float, contrast: float
) -> Label | None:
    """Return the label around an outline's points [pixels], or None if too little shows."""
    frame = _frame_size(exposure)
    low = outline.min(axis=0) - BLUR_MARGIN
    high = outline.max(axis=0) + BLUR_MARGIN
    top_left = np.clip(low, 0, frame)
    bottom_right = np.clip(high, 0, frame)
    sides = bottom_right - top_left
    centre_in_frame = np.all((centre >= 0) & (centre <= frame))
    share_in_frame = np.prod(sides) / np.prod(high - low)
    if contrast < LEAST_CONTRAST or not (centre_in_frame or share_in_frame > LEAST_SHARE_IN_FRAME):
        return None
    left, top = top_left.tolist()
    right, bottom = bottom_right.tolist()
    size = float(sides.max()) - 2 * BLUR_MARGIN
    return Label(kind, (left, top, right, bottom), size, depth, contrast)


def _contrast(exposure: Exposure, points: Doubles, radiance: Doubles) -> float:
    """Return by what share of the gain's window a radiance changes some points, on average."""
    grid_height, grid_width = exposure.glare.shape
    cells = points / _frame_size(exposure) * (grid_width, grid_height)
    columns, rows = cells.astype(int).T
    glare = exposure.glare[rows, columns]
    background = exposure.background[rows, columns]
    window = (exposure.black, exposure.white)
    with_it = np.interp((radiance + glare) * exposure.responsivity, window, (0, 1))
    without = np.interp((background + glare) * exposure.responsivity, window, (0, 1))
    return float(np.abs(with_it - without).mean())


def _label_solid(exposure: Exposure, solid: Sighting, band: Band) -> Label | None:
    centre = np.array(solid.centre)
    _, up, right = solid.corners.reshape(-1, 3).T
    outline = centre + np.column_stack((right, -up))
    if solid.kind == "missile":  # Its plume is most of what shows.
        middles = solid.puffs[:, [COLUMN, ROW]]
        deviations = solid.puffs[:, [DEVIATION]]
        energies = solid.puffs[:, [ENERGY]]
        outline = np.vstack((outline, middles - 2 * deviations, middles + 2 * deviations))
        peaks = energies / (2 * np.pi * (deviations**2 + 1))
        radiance = np.array(peaks.mean())
    else:
        radiance = through_air(np.array(band_radiance(SKIN_TEMPERATURE, band)), solid.depth, band)
    in_frame = np.all((outline >= 0) & (outline < _frame_size(exposure)), axis=1)
    if not in_frame.any():
        return None
    contrast = _contrast(exposure, outline[in_frame], radiance)
    return _label(exposure, solid.kind, centre, outline, solid.depth, contrast)


def _bloom(deviation: float, energy: float, width: int) -> Doubles:
    """Return a flare's radiance at each of _RADII from its centre: its glow, and its glare."""
    variance = deviation**2 + 1
    glow = energy / (2 * np.pi * variance) * np.exp(-(_RADII**2) / (2 * variance))
    glare = [glare_at(radius**2, energy, width) for radius in _RADII]
    return np.asarray(glow + glare)


def _label_flares(exposure: Exposure) -> list[Label | None]:
    """A flare's box holds its bloom out to half of white. One inside another's bloom has none."""
    half_white = (exposure.white - exposure.black) / exposure.responsivity / 2  # [W/m2/sr]
    width, _ = _frame_size(exposure)
    brightest_first = sorted(exposure.flares.tolist(), key=lambda flare: -flare[ENERGY])
    blooms: list[tuple[Doubles, float]] = []
    labels = []
    for column, row, deviation, energy, depth in brightest_first:
        centre = np.array((column, row))
        if any(np.linalg.norm(centre - other) < reach for other, reach in blooms):
            continue
        profile = _bloom(deviation, energy, width)
        radius = float(np.interp(-half_white, -profile, _RADII))  # `interp` needs a rising curve.
        blooms.append((centre, radius))
        outline = np.array((centre - radius, centre + radius))
        contrast = min(profile[0] / half_white / 2, 1.0)
        labels.append(_label(exposure, "flare", centre, outline, depth, contrast))
    return labels


def label(exposure: Exposure, band: Band) -> list[Label]:
    """Return the objects that an `exposure` shows, given its sensor's `band` [um]."""
    solids = [_label_solid(exposure, solid, band) for solid in exposure.solids]
    return [found for found in (*solids, *_label_flares(exposure)) if found]
