"""A recording as an H.264 video: the missile's picture with boxes, the tracks, and captions."""

import textwrap
from pathlib import Path

import av
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from evadebench.core.tick import Tick
from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench_configs.support.outputs import replacing
from evadebench_decision.palette import LEAST_SHOWN_SCORE, colour_of

RATE = 20  # frames a second, in real time
PANEL, FOOT, MARGIN = 512, 96, 30  # [pixels]
CAPTION_SECONDS = 3.0
_INK = "#e8e8e8"
_WARNING = "#ffe600"


class _Painter:
    def __init__(self, recording: Recording) -> None:
        self._recording, self._layout = recording, recording.header.modules["decision"].ready.layout
        font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        self._font = ImageFont.truetype(font, 15)
        self._left = PANEL * recording.scenario.uses_images  # where the tracks begin
        self.size = (2 * PANEL, PANEL + FOOT)
        self._canvas = Image.new("RGB", self.size, "#101418")  # What stays: trails, the last frame.
        self._view = view = self._layout.views[0]
        places = np.concatenate(list(recording.tracks.values()))[:, (1 + view.across, 1 + view.up)]
        self._low, self._span = places.min(axis=0), np.maximum(np.ptp(places, axis=0), 1)
        self._ends: dict[tuple[str, int], tuple[float, float]] = {}
        across, up = self._span
        extent = f"{across:.0f} m {view.across_label} by {up:.0f} m {view.up_label}"
        self._write(self._canvas, (self._left + 10, 6), f"{view.title}: {extent}")

    def _write(
        self, image: Image.Image, place: tuple[float, float], text: str, ink: str = _INK
    ) -> None:
        ImageDraw.Draw(image).text(place, text, ink, self._font)

    def _paint_frame(self, tick: Tick) -> None:
        if not tick.seen or tick.seen.pixels is None:
            return
        frame = Image.fromarray(tick.seen.pixels)
        shown = ImageOps.contain(frame, (PANEL, PANEL)).convert("RGB")
        zoom = shown.width / frame.width
        for box in tick.recognition.boxes if tick.recognition else ():
            if box.score >= LEAST_SHOWN_SCORE and box.left <= box.right and box.top <= box.bottom:
                corners = [zoom * edge for edge in (box.left, box.top, box.right, box.bottom)]
                ink = colour_of(box.kind, on_dark=True)
                ImageDraw.Draw(shown).rectangle(corners, outline=ink, width=2)
                place = (min(corners[0], shown.width - 110), max(corners[1] - 19, 0))
                self._write(shown, place, f"{box.kind} {box.score:.2f}", ink)
        self._canvas.paste(shown, ((PANEL - shown.width) // 2, (PANEL - shown.height) // 2))

    def paint(self, tick: Tick) -> Image.Image:
        """Return the next picture."""
        self._paint_frame(tick)
        room = (self.size[0] - self._left - 2 * MARGIN, PANEL - 2 * MARGIN)
        dots = []
        for body in tick.world.bodies:
            place = np.array((body.position.x, body.position.y, body.position.z))
            x, y = (place[[self._view.across, self._view.up]] - self._low) / self._span * room
            end, ink = (
                (self._left + MARGIN + x, PANEL - MARGIN - y),
                colour_of(body.kind, on_dark=True),
            )
            start = self._ends.get((body.kind, body.number), end)
            ImageDraw.Draw(self._canvas).line((start, end), ink, 2)
            self._ends[body.kind, body.number] = end
            dots.append((end, ink))
        image = self._canvas.copy()
        for centre, ink in dots:
            ImageDraw.Draw(image).circle(centre, 4, ink)

        recording, time = self._recording, tick.world.tick * self._recording.scenario.tick
        values = zip(self._layout.series[:3], tick.world.series, strict=False)
        status = "    ".join(
            (f"{time:.2f} s", *(f"{one.name} {value:.4g}" for one, value in values))
        )
        recent = [text for at, text in recording.events if 0 <= time - at + 1e-9 < CAPTION_SECONDS]
        caption = "; ".join(recent[-2:])
        if not recording.result.complete:  # In every picture, since few watch to the end.
            self._write(image, (self._left + 10, PANEL - 22), recording.result.verdict, _WARNING)
        elif tick.world.tick == recording.last_tick:
            caption = recording.result.verdict
        self._write(image, (10, PANEL + 6), f"{recording.result.title}\n{status}", "#a8b0b8")
        self._write(image, (10, PANEL + 50), textwrap.fill(caption, 120, max_lines=2))
        return image


def write_video(recording: Recording, path: Path, report: Report) -> None:
    """Write the run in real time, and hold its last picture for two seconds."""
    painter, last = _Painter(recording), recording.last_tick
    ticks = np.arange(0, last, 1 / RATE / recording.scenario.tick).round().astype(int).tolist()
    with (
        replacing(path) as draft,
        av.open(str(draft), "w", "mp4", {"movflags": "faststart"}) as video,
    ):
        stream = video.add_stream("libx264", RATE, {"preset": "veryfast", "crf": "21"})
        stream.width, stream.height, stream.pix_fmt = *painter.size, "yuv420p"
        for number in (*ticks, *[last] * 2 * RATE):
            video.mux(
                stream.encode(av.VideoFrame.from_image(painter.paint(recording.tick(number))))
            )
            report(number, last)
        video.mux(stream.encode())
