"""Tracks and boxes, and what each back end makes of them."""

import csv
from itertools import combinations, pairwise

import av
import numpy as np
import pytest
from google.protobuf.timestamp_pb2 import Timestamp
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

import evadebench
from evadebench.core.boxes import MOST_BOXES, shown_boxes
from evadebench.drawing.observer import Observer
from evadebench.recording import foxglove
from evadebench.replay.exporting import export, parse_size
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import InputError
from evadebench_decision import palette
from evadebench_decision.registry import find_engagement
from evadebench_decision.tracks import MOST_SAMPLES, Tracks
from evadebench_proto.bench_pb2 import Body, Box, Layout, Recognition, View, WorldState
from support import SHORT, command

SHORT_DROP = {"altitude": 3, "offset": 0}


def body(kind, x, y, z, number=0):
    return Body(kind=kind, number=number, position={"x": x, "y": y, "z": z})


def where(picture, colour, tolerance=0):
    """Return the rows and columns that have a colour."""
    difference = np.asarray(picture.convert("RGB"), int) - ImageColor.getrgb(colour)
    return np.nonzero(np.abs(difference).max(axis=2) <= tolerance)


def test_tracks_have_declared_colours_one_label_a_kind_and_end_at_a_time():
    tracks = Tracks(find_engagement("flares"))
    tracks.add(0.0, [body("aircraft", 1, 2, 3)])
    later = [
        body("aircraft", 4, 5, 6),
        body("flare", 0, 0, 0, number=2),
        body("flare", 0, 0, 0, number=3),
        body("balloon", 0, 0, 0),
    ]
    for _ in range(2):
        tracks.add(0.1 + 0.2, later)
    assert [(track.label, track.kind.colour) for track in tracks] == [
        ("aircraft", palette.BLUE),
        ("flare", palette.ORANGE),
        (None, palette.ORANGE),
        ("balloon", palette.PURPLE),
    ]
    aircraft, *_ = tracks
    view = View(across=2, up=0)
    assert aircraft.points(view, until=0.2).tolist() == [[3, 1]]
    assert aircraft.points(view, until=0.3).tolist() == [[3, 1], [6, 4]]


def test_a_long_track_is_thinned_and_keeps_both_ends():
    tracks = Tracks(find_engagement("orbit"))
    for tick in range(10_000):
        tracks.add(tick, [body("target", tick, 0, 0)])
    (track,) = tracks
    assert MOST_SAMPLES / 2 <= len(track.rows) <= MOST_SAMPLES + 1
    assert track.rows[[0, -1], 1].tolist() == [0, 9999]


def test_likely_boxes_and_the_deciding_one_are_shown_with_labels_inside_the_frame():
    boxes = [
        Box(kind="flare", score=0.75, left=10, top=40, right=20, bottom=50),
        Box(kind="aircraft", score=0.0625, left=10, top=40, right=20, bottom=50),
        Box(kind="flare", score=0.5, left=195, top=0, right=200, bottom=5),
        Box(kind="flare", score=0.03125, left=10, top=40, right=20, bottom=50),
        Box(kind="flare", score=0.75, left=20, top=40, right=10, bottom=50),
    ]
    flares = find_engagement("flares")
    shown = shown_boxes(Recognition(probability=0.0625, boxes=boxes), flares, (100, 200), 10)
    assert [(box.label, box.colour, box.label_corner) for box in shown] == [
        ("flare 0.75", palette.ORANGE, (10, 40)),
        ("aircraft 0.06", palette.SKY, (10, 60)),
        ("flare 0.50", palette.ORANGE, (150, 10)),
    ]
    assert shown[0].corners == ((10, 40), (20, 40), (20, 50), (10, 50))
    crowd = Recognition(boxes=boxes[:1] * 50)
    assert len(shown_boxes(crowd, flares, (100, 200), 10)) == MOST_BOXES


@given(st.lists(st.tuples(st.floats(0, 250), st.floats(0, 250), st.booleans()), max_size=12))
def test_no_label_covers_another_or_leaves_the_frame(places):
    boxes = [
        Box(
            kind="flare" if is_flare else "aircraft",
            score=0.5,
            left=x,
            top=y,
            right=x + 6,
            bottom=y + 6,
        )
        for x, y, is_flare in places
    ]
    shown = shown_boxes(Recognition(boxes=boxes), find_engagement("flares"), (256, 256), 14)
    areas = [(*box.label_corner, 7 * len(box.label)) for box in shown]
    assert all(box.label for box in shown)
    for x, bottom, width in areas:
        assert 0 <= x <= 256 - width
        assert 14 <= bottom <= 256
    for (x, bottom, width), (other_x, other_bottom, other_width) in combinations(areas, 2):
        is_beside = x + width <= other_x or other_x + other_width <= x
        assert is_beside or abs(bottom - other_bottom) > 13.99


def test_foxglove_gets_a_plug_ins_colours_at_its_scale(lander):
    world = WorldState(tick=1, bodies=[body("lander", 300, 400, 0), body("pad", 0, 0, 0)])
    size = foxglove.body_size(world)
    (entity,) = foxglove.as_tracks(world, lander, size, Timestamp()).entities
    craft, pad = entity.spheres
    assert craft.size.x == 5
    assert craft.pose.position.z == 400
    colour = [255 * part for part in (pad.color.r, pad.color.g, pad.color.b)]
    assert colour == pytest.approx([0x00, 0x9E, 0x73])


def test_a_plug_in_has_a_picture_and_a_video_in_its_own_colours(lander, tmp_path):
    picture = tmp_path / "run.png"
    record = tmp_path / "run.mcap"
    result = evadebench.run(
        "lander", settings=SHORT_DROP, in_process=True, record=record, picture=picture
    )
    for kind in lander.bodies:
        assert len(where(Image.open(picture), kind.colour)[0]) > 20
    with evadebench.load(record) as recording:
        export(recording, tmp_path / "run.mp4", lambda *_: None)
    with av.open(str(tmp_path / "run.mp4")) as container:
        frames = [frame.to_image() for frame in container.decode(video=0)]
    assert len(frames) == pytest.approx(20 * (result.sim_time_s + 2), abs=1)
    # Over the legend, the lander starts at the top, and its trail ends at the pad.
    first, last = (frame.crop((0, 50, 640, 570)) for frame in (frames[0], frames[-1]))
    ground = where(first, palette.GREEN, 40)[0].mean()
    assert where(first, palette.BLUE, 40)[0].max() < 100 < 400 < ground
    assert where(last, palette.BLUE, 60)[0].max() > ground - 20


def test_a_video_has_its_size_and_pauses_at_a_caption_and_the_table_has_the_flares(tmp_path):
    settings = SHORT | {"events": [{"at": 1, "do": "marker", "caption": "Look $here$"}]}
    record = tmp_path / "run.mcap"
    result = evadebench.run("head-on", settings=settings, in_process=True, record=record)
    command("export", record, tmp_path / "run.mp4", "--size", "854x480")
    with av.open(str(tmp_path / "run.mp4")) as container:
        frames = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    assert frames[0].shape == (480, 854)
    assert len(frames) == result.ticks + 20 * (3 + 2)
    changes = [np.abs(after.astype(int) - before).mean() for before, after in pairwise(frames)]
    assert max(changes[30:80]) < min(changes[5:20]) / 3

    with evadebench.load(record) as recording:
        export(recording, tmp_path / "run.csv", lambda *_: None)
        flare = recording.tracks["flare 1"]
        ticks = list(recording.ticks(pictures=False))
    with (tmp_path / "run.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    columns = ("time_s", "flare_1_north_m", "flare_1_up_m", "flare_1_east_m")
    burning = [[float(row[name]) for name in columns] for row in rows if row["flare_1_up_m"]]
    assert burning == flare.tolist()
    assert all(row["missile_east_m"] == row["missile_z_m"] for row in rows)
    assert {row["chased"] for row in rows} >= {"aircraft", "flare 0"}
    assert [row["chased"] == "aircraft" for row in rows] == [
        t.world.bodies[0].chased for t in ticks
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1080p", "WIDTHxHEIGHT"), ("1921x1080", "even"), ("9000x9000", "4096"), ("720x1280", "wide")],
)
def test_a_size_that_no_video_can_have_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_size(text)


def test_one_body_with_no_views_and_no_series_is_drawn(lander, monkeypatch, tmp_path):
    def report(simulation, world, index=0):
        run = simulation.runs[index]
        world.tick = int(run["tick"])
        world.bodies.append(body("lander", *run["position"], 0))

    monkeypatch.setattr(lander.simulation, "report", report)
    monkeypatch.setitem(vars(lander), "layout", Layout())
    record = tmp_path / "run.mcap"
    evadebench.run("lander", policy="none", settings=SHORT_DROP, in_process=True, record=record)
    with evadebench.load(record) as recording:
        for name in ("run.png", "run.mp4"):
            export(recording, tmp_path / name, lambda *_: None)
        assert Observer(Sensor(), 0).frame(recording.tick(0).world) is None
    assert len(where(Image.open(tmp_path / "run.png"), palette.BLUE)[0]) > 200
    with av.open(str(tmp_path / "run.mp4")) as container:
        assert container.streams.video[0].frames > 40
