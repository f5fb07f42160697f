"""A recording as an H.264 video: any camera's picture with boxes, the tracks, and captions."""

import textwrap
from pathlib import Path

import av
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from evadebench.core.boxes import shown_boxes
from evadebench.core.tick import Tick
from evadebench.core.trace import Doubles, Trace
from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench_configs.support.outputs import replacing
from evadebench_decision.palette import on_dark
from evadebench_decision.tracks import positions_of, project, views_of

RATE = 20  # frames a second, in real time
HOLD_SECONDS = 2  # that the last picture stays
CAPTION_SECONDS = 3.0
MOST_SERIES = 3  # whose values are written under the picture

PANEL = 512  # [pixels]; the side of the camera's picture
FOOT = 96  # [pixels] of text under the panels
MARGIN = 30  # [pixels] around the tracks
HEAD = 56  # [pixels] over the tracks, for their title and legend
INDENT = 10  # [pixels] before text
FONT_SIZE = 15  # [pixels]
LINE_HEIGHT = 19  # [pixels]
SIZE = (2 * PANEL, PANEL + FOOT)

_BACKGROUND = "#101418"
_INK = "#e8e8e8"
_FAINT_INK = "#a8b0b8"
_WARNING = "#ffe600"


class _Painter:
    """Paints the pictures of one recording, in order."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._trace = Trace(recording.header)
        for tick in recording.ticks(pictures=False):
            self._trace.tick(tick)
        font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        self._font = ImageFont.truetype(font, FONT_SIZE)
        self._left = PANEL if recording.scenario.uses_images else 0  # where the tracks begin
        self._view = views_of(self._trace.layout)[0]
        points = np.concatenate([track.points(self._view) for track in self._trace.bodies])
        self._span = np.maximum(np.ptp(points, axis=0), 1)  # [m] across and up
        self._centre = (points.min(axis=0) + points.max(axis=0)) / 2  # [m]
        self._canvas = Image.new("RGB", SIZE, _BACKGROUND)  # What stays: the legend, a last frame.
        self._paint_legend()

    def paint(self, tick: Tick) -> Image.Image:
        """Return the picture of the next `tick`."""
        self._paint_frame(tick)
        image = self._canvas.copy()
        pen = ImageDraw.Draw(image)
        time = tick.world.tick * self._recording.scenario.tick
        self._paint_tracks(pen, tick, time)
        self._paint_text(pen, tick, time)
        return image

    def _paint_legend(self) -> None:
        pen = ImageDraw.Draw(self._canvas)
        view = self._view
        across, up = self._span
        extent = f"{view.across_label} spans {across:.0f} m, {view.up_label} {up:.0f} m"
        x: float = self._left + INDENT
        pen.text((x, 6), f"{view.title}: {extent}", _INK, self._font)
        for track in self._trace.bodies:
            if track.label:
                pen.text((x, 6 + LINE_HEIGHT), track.label, on_dark(track.kind.colour), self._font)
                x += self._font.getlength(track.label) + INDENT

    def _paint_frame(self, tick: Tick) -> None:
        if not tick.seen or tick.seen.pixels is None:
            return
        pixels = tick.seen.pixels
        frame = Image.fromarray(pixels)
        shown = ImageOps.contain(frame, (PANEL, PANEL)).convert("RGB")
        zoom = shown.width / frame.width
        pen = ImageDraw.Draw(shown)
        engagement = self._trace.engagement
        for box in shown_boxes(tick.recognition, engagement, pixels.shape, LINE_HEIGHT / zoom):
            (left, top), _, (right, bottom), _ = zoom * np.array(box.corners)
            pen.rectangle((left, top, right, bottom), outline=box.colour, width=2)
            x, y = box.label_corner
            pen.text((zoom * x, zoom * y), box.label, box.colour, self._font, anchor="ld")
        self._canvas.paste(shown, ((PANEL - shown.width) // 2, (PANEL - shown.height) // 2))

    def _as_pixels(self, points: Doubles) -> Doubles:
        """Return rows of across and up [m] as rows of the picture's x and y [pixels]."""
        bottom_left = np.array((self._left + MARGIN, PANEL - MARGIN))
        top_right = np.array((SIZE[0] - MARGIN, HEAD))
        shares = (points - self._centre) / self._span + 0.5
        pixels: Doubles = bottom_left + shares * (top_right - bottom_left)
        return pixels

    def _paint_tracks(self, pen: ImageDraw.ImageDraw, tick: Tick, time: float) -> None:
        for track in self._trace.bodies:
            line = self._as_pixels(track.points(self._view, until=time))
            if len(line) > 1:  # A flare has no track before its release.
                pen.line(line.ravel().tolist(), on_dark(track.kind.colour), width=2)
        bodies = tick.world.bodies
        centres = self._as_pixels(project(positions_of(bodies), self._view))
        for body, centre in zip(bodies, centres.tolist(), strict=True):
            pen.circle(centre, 4, on_dark(self._trace.engagement.body(body.kind).colour))

    def _paint_text(self, pen: ImageDraw.ImageDraw, tick: Tick, time: float) -> None:
        result = self._recording.result
        readings = [f"{time:.2f} s"]
        shown = self._trace.layout.series[:MOST_SERIES]
        for series, value in zip(shown, tick.world.series, strict=False):
            number = f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            readings.append(f"{series.name} {number}")
        status = "    ".join(readings)
        caption = self._caption(time)
        if not result.complete:  # In every picture, since few watch to the end.
            pen.text((self._left + INDENT, PANEL - 22), result.verdict, _WARNING, self._font)
        elif tick.world.tick == self._recording.last_tick:
            caption = result.verdict
        pen.text((INDENT, PANEL + 6), f"{result.title}\n{status}", _FAINT_INK, self._font)
        pen.text((INDENT, PANEL + 50), textwrap.fill(caption, 120, max_lines=2), _INK, self._font)

    def _caption(self, time: float) -> str:
        """Return the captions of the last two events that fired shortly before a time [s]."""
        events = self._recording.events
        recent = [text for at, text in events if 0 <= time - at + 1e-9 < CAPTION_SECONDS]
        return "; ".join(recent[-2:])


def write_video(recording: Recording, path: Path, report: Report) -> None:
    """Write a run in real time, and hold its last picture for two seconds.

    Args:
        recording: Whole or cut short.
        path: Has been claimed.
        report: Is called with the tick that has been reached, and the last.
    """
    painter = _Painter(recording)
    last = recording.last_tick
    ticks_per_frame = 1 / RATE / recording.scenario.tick
    numbers = np.arange(0, last, ticks_per_frame).round().astype(int).tolist()
    numbers += [last] * (HOLD_SECONDS * RATE)
    with (
        replacing(path) as draft,
        av.open(str(draft), "w", "mp4", {"movflags": "faststart"}) as video,
    ):
        stream = video.add_stream("libx264", RATE, {"preset": "veryfast", "crf": "21"})
        codec = stream.codec_context
        codec.width, codec.height = SIZE
        codec.pix_fmt = "yuv420p"
        for number in numbers:
            picture = painter.paint(recording.tick(number))
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
            report(number, last)
        video.mux(stream.encode())
