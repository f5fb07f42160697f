"""One picture of a run: frames with their boxes, tracks, and the series against time."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from evadebench.core.result import RunResult
from evadebench.core.thinned import Thinned
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.drawing.style import log_axis, styled, wrapped
from evadebench_configs.flares import FlareScenario
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.palette import GREY, LEAST_SHOWN_SCORE, colour_of, series_colour
from evadebench_proto.journal_pb2 import RunHeader

MOST_MARKS = 40


def draw_tracks(axes: Axes, trace: Trace, view: Any) -> None:
    """Draw one view of the bodies, with a dot where each ends."""
    for (kind, number), track in trace.tracks().items():
        across, up = track[:, 1 + view.across], track[:, 1 + view.up]
        style = {"color": colour_of(kind), "label": None if number else kind, "markevery": [-1]}
        axes.plot(across, up, "o-", markersize=4, **style)  # type: ignore[arg-type]
    axes.set(title=view.title, xlabel=f"{view.across_label} [m]", ylabel=f"{view.up_label} [m]")


def draw_series(axes: list[Axes], trace: Trace) -> None:
    """Draw each panel of series against time, with events marked."""
    values = trace.series()
    for one, (label, members) in zip(axes, trace.panels.items(), strict=True):
        for column, series in members:
            colour = series_colour(series.label)
            one.plot(values[:, 0], values[:, column], color=colour, label=series.label, linewidth=1)
            if series.logarithmic:
                log_axis(one, "y", signed=len(members) > 1 or bool((values[:, column] <= 0).any()))
        for time, _ in trace.events[:MOST_MARKS]:
            one.axvline(time, color=GREY, linestyle=":", linewidth=1)
        if one.get_yscale() == "linear":
            one.update_datalim([(0, 0)])
            one.autoscale_view()
        one.set_title(label, loc="left")
        if len(members) > 1:
            one.legend(loc="lower left", ncols=len(members), frameon=True, fontsize=8)
    axes[-1].set_xlabel("time [s]")


class Picture(Trace):
    """A trace that also keeps a few frames: some from while a flare competes, and some not."""

    def __init__(self, header: RunHeader) -> None:
        super().__init__(header)
        self._clear, self._contested = Thinned[Tick](32), Thinned[Tick](16)

    def tick(self, tick: Tick) -> None:
        super().tick(tick)
        if tick.recognition:
            (self._contested if tick.world.needs_recognition else self._clear).add(tick)

    def _chosen(self) -> list[Tick]:
        clear, contested = self._clear.items, self._contested.items
        with_aircraft = [
            one for one in clear if one.recognition and one.recognition.probability > 0.3
        ]
        if contested:
            before = [one for one in with_aircraft if one.world.tick < contested[0].world.tick]
            ticks = [*before[-1:], *(contested[len(contested) * k // 5] for k in (2, 4))]
            ticks += [one for one in clear if one.world.tick > contested[-1].world.tick][:1]
        else:
            ticks = [
                clear[int((len(clear) - 1) * share)] for share in (0.3, 0.8, 0.9, 0.97) if clear
            ]
        return list({one.world.tick: one for one in ticks}.values())

    def _draw_frames(self, figure: Any, ticks: list[Tick], scenario: FlareScenario) -> None:
        from evadebench_scene.camera import Camera
        from evadebench_scene.renderer import Renderer

        observer, *others = figure.subplots(1, len(ticks) + 1)
        moment, sensor = ticks[len(ticks) // 2].world, Sensor(band=scenario.sensor.band)
        camera = Camera.of_observer(moment, sensor)
        shot = Renderer(sensor, self.header.setup.seed).render(moment.bodies, camera, moment.tick)
        observer.imshow(shot.pixels, cmap="gray", vmin=0, vmax=255)
        observer.set_title(f"observer, {moment.tick * scenario.tick:.1f} s")
        for axes, tick in zip(others, ticks, strict=True):
            assert tick.seen
            assert tick.recognition
            assert tick.seen.pixels is not None
            height, width = tick.seen.pixels.shape
            axes.imshow(
                tick.seen.pixels, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0)
            )
            time, probability = tick.world.tick * scenario.tick, tick.recognition.probability
            axes.set_title(f"missile, {time:.1f} s: p = {probability:.2f}")
            for box in tick.recognition.boxes:
                if box.score >= LEAST_SHOWN_SCORE or box.score == probability:
                    colour, size = (
                        colour_of(box.kind, True),
                        (box.right - box.left, box.bottom - box.top),
                    )
                    axes.add_patch(Rectangle((box.left, box.top), *size, fill=False, color=colour))
                    line = box.top - 3 if box.kind == "flare" else box.bottom + 0.05 * height
                    place = np.clip(
                        (box.left, line), (0, 0.05 * height), (0.68 * width, 0.98 * height)
                    )
                    axes.text(*place, f"{box.kind} {box.score:.2f}", color=colour, fontsize=8)
        for axes in (observer, *others):
            axes.set_axis_off()

    def save(
        self, path: Path, result: RunResult, fetch: Callable[[int], Tick] | None = None
    ) -> None:
        """Draw the run, and write the file. `fetch` gives the pixels of ticks that came without."""
        ticks = [fetch(tick.world.tick) if fetch else tick for tick in self._chosen()]
        views = self.layout.views
        with styled():
            figure = Figure((12, 8.4 if ticks else 6.6))
            figure.suptitle(f"{wrapped(result.title, 120)}\n{result.verdict}", fontsize=11)
            plots: Any = figure
            if ticks and isinstance(self.scenario, FlareScenario):
                frames, plots = plots.subfigures(2, 1, height_ratios=(1, 2))
                self._draw_frames(frames, ticks, self.scenario)
            left, right = plots.subfigures(1, 2)
            for axes, view in zip(
                left.subplots(len(views), squeeze=False)[:, 0], views, strict=True
            ):
                draw_tracks(axes, self, view)
            left.axes[0].legend()
            draw_series(
                list(right.subplots(len(self.panels), sharex=True, squeeze=False)[:, 0]), self
            )
            picture = io.BytesIO()
            figure.savefig(picture, format=path.suffix[1:].lower(), dpi=100)
        write_bytes(path, picture.getvalue())
