import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

import evadebench
from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import Body
from evadebench_scene import filters, raster
from evadebench_scene.camera import Camera
from evadebench_scene.dataset import labelled_frame, write_dataset
from evadebench_scene.labels import label
from evadebench_scene.radiometry import band_radiance, fraction_below, transmittance
from evadebench_scene.renderer import Renderer
from evadebench_scene.sensor import GLARE_SHARE, READ_NOISE, scatter

CLEAN = Sensor(noise=0)
PITCH = 1.3  # [rad]: clear sky, with no cloud
SKYWARD = np.array((math.cos(PITCH), math.sin(PITCH), 0))


def body(kind, position, velocity=(0, 0, 200), **state):
    return Body(
        kind=kind,
        position=dict(zip("xyz", position, strict=True)),
        velocity=dict(zip("xyz", velocity, strict=True)),
        **state,
    )


def shoot(bodies, forward=SKYWARD, sensor=CLEAN, seed=0, tick=0):
    camera = Camera.looking(np.zeros(3), np.array(forward, float), sensor)
    return Renderer(sensor, seed).render(bodies, camera, tick)


def signal(*bodies):
    return (shoot(bodies).counts.astype(float) - shoot([]).counts).sum()


@pytest.mark.parametrize(
    ("product", "share"), [(2200, 0.100888), (2800, 0.227897), (2898, 0.250108), (3000, 0.273232)]
)
def test_blackbody_fractions_match_the_tables(product, share):
    assert fraction_below(product) == pytest.approx(share, abs=1e-5)


@pytest.mark.parametrize(
    ("kelvin", "band", "radiance"),
    [
        (300, (3, 5), 1.865956),
        (500, (3, 5), 167.5278),
        (300, (8, 12), 38.50042),
        (300, (8, 14), 54.93346),
    ],
)
def test_band_radiance_matches_the_tables(kelvin, band, radiance):
    assert band_radiance(kelvin, band) == pytest.approx(radiance, rel=1e-6)


@given(st.floats(0.05, 30), st.floats(0, 1), st.floats(0, 1))
def test_a_mesh_of_any_size_and_place_paints_its_area(half, right, down):
    image = np.zeros((128, 128), np.float32)
    region = raster.empty_region(image)
    corners = half * np.array(
        [[(0, -1, -1), (0, -1, 1), (0, 1, 1)], [(0, -1, -1), (0, 1, 1), (0, 1, -1)]], float
    )
    raster.paint_mesh(image, region, corners, np.full(2, 7.0), (64 + right, 64 + down), 1.5 * half)
    assert image.sum() == pytest.approx(7 * 4 * half**2, rel=1e-3)


def test_signal_falls_as_the_square_of_range_beyond_the_airs_loss():
    empty = shoot([])
    air = band_radiance(285, (3, 5))
    sky = empty.background.mean()
    responsivity = empty.responsivity
    focal_length = 128 / math.tan(0.035)
    ranges = np.array((5000, 15_000, 45_000))  # At the last, the aircraft is one pixel long.
    kept = np.array([transmittance(r) for r in ranges])
    intensities = [
        signal(body("aircraft", SKYWARD * r)) / responsivity * (r / focal_length) ** 2
        for r in ranges
    ]
    # Intensity is kept * own + area * (air - sky). Two ranges fix both, and predict the third.
    slope, offset = np.polyfit(kept[:2], intensities[:2], 1)
    assert intensities[2] == pytest.approx(slope * kept[2] + offset, rel=0.02)
    assert 30 < offset / (air - sky) < 90  # [m2]: about what the aircraft shows from below


def test_an_object_under_a_pixel_does_not_flicker_with_position():
    pixel = 50_000 * 0.07 / 256
    sums = [
        signal(body("aircraft", SKYWARD * 50_000 + (0, 0, pixel * step / 7))) for step in range(8)
    ]
    assert np.ptp(sums) < 0.01 * np.mean(sums)


def test_the_exhaust_shows_from_behind():
    tail = shoot([body("aircraft", (1500, 0, 0), (200, 0, 0))], (1, 0, 0)).counts.max()
    nose = shoot([body("aircraft", (1500, 0, 0), (-200, 0, 0))], (1, 0, 0)).counts.max()
    assert tail > 2.5 * nose


def test_clouds_stay_put_as_the_camera_turns():
    shift = 32  # [pixels] to the right
    turn = math.atan(shift * math.tan(0.035) / 128)
    before = shoot([], (1, 0.05, 0)).counts.astype(float)
    after = shoot([], (math.cos(turn), 0.05, math.sin(turn))).counts.astype(float)
    assert before.std() > 100
    assert np.corrcoef(before[:, shift:].ravel(), after[:, :-shift].ravel())[0, 1] > 0.99


def test_a_flare_takes_the_aircrafts_contrast_away():
    aircraft = body("aircraft", (1000, 0, -15))
    flare = body("flare", (1000, 0, 15), age=1, brightness=1)
    alone = label(shoot([aircraft], (1, 0, 0)), CLEAN.band)[0]
    beside = label(shoot([aircraft, flare], (1, 0, 0)), CLEAN.band)[0]
    assert alone.contrast > 10 * beside.contrast > 0.1


def test_glare_holds_its_share_of_the_light():
    grid = scatter(np.array([[128, 128, 0, 1000.0, 0]]), (64, 64), 256, 256)
    assert 0.94 * GLARE_SHARE < grid.sum() * 16 / 1000 < GLARE_SHARE  # The rest falls outside.


def test_blur_is_gaussian():
    image = np.zeros((20, 30), np.float32)
    image[0:9, 5:12] = np.random.default_rng(0).random((9, 7))
    wanted = gaussian_filter(image, filters.BLUR, radius=2, mode="nearest")
    filters.blur(image, np.array((5, 0, 12, 9)))
    np.testing.assert_allclose(image, wanted, atol=1e-6)


def test_a_frame_depends_on_its_seed_and_tick_alone():
    def counts(seed, tick):
        return shoot([], sensor=Sensor(), seed=seed, tick=tick).counts.astype(float)

    first = counts(seed=1, tick=5)
    again = counts(seed=1, tick=5)
    later = counts(seed=1, tick=6)
    other = counts(seed=2, tick=5)
    assert (first == again).all()
    assert (first != other).any()
    assert (first - later).std() / math.sqrt(2) == pytest.approx(READ_NOISE, rel=0.05)


@pytest.mark.parametrize(("width", "height"), [(32, 1024), (1280, 1024), (333, 47)])
def test_an_object_shows_where_a_pinhole_puts_it_at_any_size(width, height):
    sensor = Sensor(width=width, height=height, noise=0)
    shot = shoot([body("flare", (9000, 5, 100), age=0.001, brightness=0.01)], (1, 0, 0), sensor)
    excess = shot.counts - shoot([], (1, 0, 0), sensor).counts.astype(int)
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    focal_length = width / 2 / math.tan(0.035)
    assert shot.pixels.shape == (height, width)
    assert (column + 0.5, row + 0.5) == pytest.approx(
        (width / 2 + focal_length / 90, height / 2 - focal_length / 1800), abs=2
    )


def test_the_observer_sees_every_body(recorded):
    with evadebench.load(recorded[0]) as recording:
        for world in (recording.tick(number).world for number in (0, 25, 50)):
            shot = Renderer(Sensor(), 0).render(world.bodies, Camera.of_observer(world, Sensor()))
            places = np.array([*(solid.centre for solid in shot.solids), *shot.flares[:, :2]])
            assert len(places) == len(world.bodies)
            assert ((places > 0) & (places < 256)).all()


def test_a_data_set_holds_the_renderers_frames_and_boxes(tmp_path):
    write_dataset(tmp_path, {"train": 6, "val": 1}, Sensor(), 3)
    shot, found = labelled_frame(Sensor(), 3, "train", 4)
    rows = np.loadtxt(tmp_path / "labels/train/000004.txt", ndmin=2)
    assert (np.array(Image.open(tmp_path / "images/train/000004.png")) == shot.pixels).all()
    corners = 256 * np.hstack((rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2))
    np.testing.assert_allclose(corners, [one.box for one in found], atol=0.01)
    assert (labelled_frame(Sensor(), 3, "val", 4)[0].pixels != shot.pixels).any()
