"""The true boxes of a frame, computed from the geometry that was drawn."""

from dataclasses import dataclass

import numpy as np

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


def _label(
    exposure: Exposure, kind: str, centre: Doubles, outline: Doubles, depth: float, contrast: float
) -> Label | None:
    frame = exposure.pixels.shape[::-1]
    low, high = outline.min(axis=0) - BLUR_MARGIN, outline.max(axis=0) + BLUR_MARGIN
    near, far = np.clip(low, 0, frame), np.clip(high, 0, frame)
    centred = np.all((centre >= 0) & (centre <= frame))
    share = np.prod(far - near) / np.prod(high - low)
    if contrast < LEAST_CONTRAST or not (centred or share > LEAST_SHARE_IN_FRAME):
        return None
    left, top, right, bottom = map(float, (*near, *far))
    size = float((far - near).max()) - 2 * BLUR_MARGIN
    return Label(kind, (left, top, right, bottom), size, depth, contrast)


def _label_solid(exposure: Exposure, solid: Sighting, band: Band) -> Label | None:
    centre, frame = np.array(solid.centre), exposure.pixels.shape[::-1]
    outline = centre + solid.corners.reshape(-1, 3)[:, :0:-1] * (1, -1)
    own = through_air(np.array(band_radiance(SKIN_TEMPERATURE, band)), solid.depth, band)
    if solid.kind == "missile":  # Its plume is most of what shows.
        middles, deviations, energies = np.hsplit(solid.puffs[:, :4], (2, 3))
        outline = np.vstack((outline, middles - 2 * deviations, middles + 2 * deviations))
        own = np.array(np.mean(energies / (2 * np.pi * (deviations**2 + 1))))
    inside = outline[np.all((outline >= 0) & (outline < frame), axis=1)]
    if not len(inside):
        return None
    columns, rows = (inside / frame * exposure.glare.shape[::-1]).astype(int).T
    with_it, without = (
        np.interp(
            (radiance + exposure.glare[rows, columns]) * exposure.responsivity,
            (exposure.black, exposure.white),
            (0, 1),
        )
        for radiance in (own, exposure.background[rows, columns])
    )
    contrast = float(np.abs(with_it - without).mean())
    return _label(exposure, solid.kind, centre, outline, solid.depth, contrast)


def _label_flares(exposure: Exposure) -> list[Label | None]:
    """A flare's box holds its bloom out to half of white. One inside another's bloom has none."""
    half = (exposure.white - exposure.black) / exposure.responsivity / 2
    width = exposure.pixels.shape[1]
    blooms: list[tuple[Doubles, float]] = []
    labels = []
    for x, y, deviation, energy, depth in sorted(exposure.flares.tolist(), key=lambda row: -row[3]):
        variance = deviation**2 + 1
        core = energy / (2 * np.pi * variance) * np.exp(-(_RADII**2) / (2 * variance))
        profile = core + [glare_at(radius**2, energy, width) for radius in _RADII]
        centre, radius = np.array((x, y)), float(np.interp(-half, -profile, _RADII))
        if not any(np.linalg.norm(centre - other) < reach for other, reach in blooms):
            blooms.append((centre, radius))
            outline = np.array((centre - radius, centre + radius))
            contrast = min(profile[0] / half / 2, 1.0)
            labels.append(_label(exposure, "flare", centre, outline, depth, contrast))
    return labels


def label(exposure: Exposure, band: Band) -> list[Label]:
    """Return the objects that a frame shows."""
    solids = [_label_solid(exposure, solid, band) for solid in exposure.solids]
    return [found for found in (*solids, *_label_flares(exposure)) if found]
