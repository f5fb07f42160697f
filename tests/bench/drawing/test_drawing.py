"""Tracks and boxes, and what each back end makes of them."""

import av
import numpy as np
import pytest
from google.protobuf.timestamp_pb2 import Timestamp
from PIL import Image, ImageColor

import evadebench
from evadebench.core.boxes import MOST_BOXES, shown_boxes
from evadebench.drawing import video
from evadebench.drawing.observer import Observer
from evadebench.recording import foxglove
from evadebench.replay.exporting import export
from evadebench_configs.sensor import Sensor
from evadebench_decision import palette
from evadebench_decision.registry import find_engagement
from evadebench_decision.tracks import MOST_SAMPLES, Tracks
from evadebench_proto.bench_pb2 import Body, Box, Layout, Recognition, View, WorldState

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
    assert [text for _, text in tracks.arrivals()] == ["flare 3 burns", "flare 4 burns"]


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
        ("flare 0.50", palette.ORANGE, (155, 10)),
    ]
    assert shown[0].corners == ((10, 40), (20, 40), (20, 50), (10, 50))
    crowd = Recognition(boxes=boxes[:1] * 50)
    assert len(shown_boxes(crowd, flares, (100, 200), 10)) == MOST_BOXES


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
    # Under the legend, the lander starts at the top, and its trail ends at the pad.
    below = (0, video.HEAD - 5, video.SIZE[0], video.PANEL)
    ground = video.PANEL - video.MARGIN - below[1]
    assert where(frames[0].crop(below), palette.SKY, 40)[0].mean() == pytest.approx(5, abs=2)
    assert where(frames[0].crop(below), palette.GREEN, 40)[0].mean() == pytest.approx(ground, abs=2)
    assert where(frames[-1].crop(below), palette.SKY, 60)[0].max() > ground - 15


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
