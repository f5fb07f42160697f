"""The infrared pictures: the missile's, with the detector's boxes, and the observer's."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from evadebench.core.tick import Tick
from evadebench_decision.palette import LEAST_SHOWN_SCORE, colour_of
from evadebench_proto.bench_pb2 import Box
from evadebench_proto.module import Packet

COLOUR_MAPS = ("White hot", "Black hot", "Inferno", "Viridis")
MOST_BOXES = 12


class ImageView(QWidget):
    """A frame that the wheel zooms and a drag moves, with the value under the pointer."""

    def __init__(self) -> None:
        super().__init__()
        self._canvas, self.readout = pg.GraphicsView(), QLabel(" ")
        self._box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._canvas.setCentralItem(self._box)
        self._box.addItem(self.image)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._canvas, 1)
        layout.addWidget(self.readout)
        self.readout.setMinimumWidth(1)
        self._marks: list[tuple[Any, Any]] = []
        self._frame: Packet | None = None
        self._pointer: QPointF | None = None
        self._canvas.scene().sigMouseMoved.connect(self.point_at)

    def set_colours(self, name: str) -> None:
        """Use one of COLOUR_MAPS."""
        greys = {"White hot": ("k", "w"), "Black hot": ("w", "k")}
        colours = (
            pg.ColorMap((0, 1), greys[name]) if name in greys else pg.colormap.get(name.lower())
        )
        self.image.setLookupTable(colours.getLookupTable(nPts=256))

    def fit(self) -> None:
        """Undo any zoom."""
        self._box.enableAutoRange()

    def show_frame(self, frame: Packet | None, boxes: list[Box]) -> None:
        """Draw a frame, or nothing, with boxes over it."""
        self._frame = frame
        if frame and frame.pixels is not None:
            self.image.setImage(frame.pixels, levels=(0, 255))
        else:
            self.image.clear()
        while len(self._marks) < len(boxes):
            self._marks.append(
                (pg.PlotCurveItem(), pg.TextItem(anchor=(0, 1), fill=(0, 0, 0, 150)))
            )
            for item in self._marks[-1]:
                self._box.addItem(item, ignoreBounds=True)
        for number, (outline, label) in enumerate(self._marks):
            outline.setVisible(number < len(boxes))
            label.setVisible(number < len(boxes))
        for box, (outline, label) in zip(boxes, self._marks, strict=False):
            colour = colour_of(box.kind, on_dark=True)
            xs, ys = [box.left, box.right, box.right, box.left], [box.top] * 2 + [box.bottom] * 2
            outline.setData([*xs, xs[0]], [*ys, ys[0]], pen=pg.mkPen(colour))
            label.setText(f"{box.kind} {box.score:.2f}", colour)
            width, height = self.image.width(), self.image.height()
            line = (
                box.top if box.kind == "flare" else box.bottom + 0.07 * height
            )  # So both can be read.
            label.setPos(min(box.left, 0.7 * width), min(max(line, 0.07 * height), height))
        self.point_at(self._pointer)

    def show_tick(self, tick: Tick | None) -> None:
        """Draw what the detector saw and found. The box that set `p` shows however faint."""
        found = tick.recognition if tick else None
        boxes = [
            box
            for box in (found.boxes if found else ())
            if box.score >= LEAST_SHOWN_SCORE or (found and box.score == found.probability)
        ]
        self.show_frame(tick.seen if tick else None, boxes[:MOST_BOXES])

    def point_at(self, position: QPointF | None) -> None:
        """Say what lies under a point of the scene, undoing the gain to get counts."""
        self._pointer, text = position, " "
        if position is not None and self._frame and (pixels := self._frame.pixels) is not None:
            point, frame = self._box.mapSceneToView(position), self._frame.envelope.frame
            if 0 <= point.y() < pixels.shape[0] and 0 <= point.x() < pixels.shape[1]:
                grey = int(pixels[int(point.y()), int(point.x())])
                counts = frame.black_counts + (grey / 255) ** 2 * (
                    frame.white_counts - frame.black_counts
                )
                nearness = {0: "at most", 255: "at least"}.get(grey, "about")
                place = f"({int(point.x())}, {int(point.y())})"
                text = f"{place}  grey {grey}, {nearness} {counts:.0f} counts"
        self.readout.setText(text)
