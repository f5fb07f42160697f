"""A recording as an H.264 video, in real time, which pauses at each caption and at the end."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from evadebench.core.trace import CAPTION_SECONDS, Trace
from evadebench.drawing.slide import Slide
from evadebench.drawing.style import styled
from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench_configs.support.outputs import replacing

RATE = 20  # frames a second
HOLD_SECONDS = 2  # that the last picture stays
WORDS_PER_SECOND = 3  # that an audience reads
LONGEST_PAUSE = 10.0  # [s]


def _pauses(trace: Trace) -> dict[int, float]:
    """Return how long [s] the video stays at each tick that has a caption."""
    words: dict[int, int] = {}
    for moment in trace.moments:
        if moment.is_caption:
            tick = round(moment.time / trace.scenario.tick)
            words[tick] = words.get(tick, 0) + len(moment.text.split())
    return {
        tick: min(max(count / WORDS_PER_SECOND, CAPTION_SECONDS), LONGEST_PAUSE)
        for tick, count in words.items()
    }


def _schedule(trace: Trace, last: int) -> Iterator[tuple[int, int]]:
    """Yield each tick to show, up to the last, and for how many frames."""
    ticks_per_frame = 1 / RATE / trace.scenario.tick
    counts = Counter(np.arange(0, last, ticks_per_frame).round().astype(int).tolist())
    counts[last] += HOLD_SECONDS * RATE
    for tick, seconds in _pauses(trace).items():
        counts[tick] += round(seconds * RATE)
    yield from sorted(counts.items())


def write_video(recording: Recording, path: Path, report: Report, size: tuple[int, int]) -> None:
    """Write a run as a video.

    Args:
        recording: Whole or cut short.
        path: Has been claimed.
        report: Is called with the tick that has been reached, and the last.
        size: An even width and height [pixels].
    """
    trace = Trace(recording.header)
    for tick in recording.ticks(pictures=False):
        trace.tick(tick)
    with (
        styled(),
        replacing(path) as draft,
        av.open(str(draft), "w", "mp4", {"movflags": "faststart"}) as video,
    ):
        slide = Slide(trace, recording.result, size)
        stream = video.add_stream("libx264", RATE, {"preset": "veryfast", "crf": "21"})
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = "yuv420p"
        for number, count in _schedule(trace, recording.last_tick):
            picture = slide.paint(recording.tick(number))
            for _ in range(count):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgba")))
            report(number, recording.last_tick)
        video.mux(stream.encode())
