"""The infrared pictures: the missile's, with the detector's boxes, and the observer's."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from evadebench.core.boxes import ShownBox, shown_boxes
from evadebench.core.tick import Tick
from evadebench_decision.engagement import Engagement
from evadebench_proto.module import Packet

COLOUR_MAPS = ("White hot", "Black hot", "Inferno", "Viridis")
LABEL_SHARE = 0.065  # a box's label's height, as a share of the frame's
WHITE = 255  # the highest grey level
_GREYS = {"White hot": ("k", "w"), "Black hot": ("w", "k")}  # from cold to hot


class ImageView(QWidget):
    """A frame that the wheel zooms and a drag moves, with the value under the pointer."""

    def __init__(self) -> None:
        super().__init__()
        self._canvas = pg.GraphicsView()
        self.readout = QLabel(" ")
        self._box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._canvas.setCentralItem(self._box)
        self._box.addItem(self.image)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._canvas, 1)
        layout.addWidget(self.readout)
        self.readout.setMinimumWidth(1)
        self._marks: list[tuple[Any, Any]] = []  # an outline and a label for each box
        self._frame: Packet | None = None
        self._pointer: QPointF | None = None
        self._canvas.scene().sigMouseMoved.connect(self.point_at)

    def set_colours(self, name: str) -> None:
        """Use the one of COLOUR_MAPS with this `name`."""
        if name in _GREYS:
            colours = pg.ColorMap((0, 1), _GREYS[name])
        else:
            colours = pg.colormap.get(name.lower())
        self.image.setLookupTable(colours.getLookupTable(nPts=256))

    def fit(self) -> None:
        """Undo any zoom."""
        self._box.enableAutoRange()

    def show_frame(self, frame: Packet | None, boxes: list[ShownBox]) -> None:
        """Draw a `frame`, or nothing, with `boxes` over it."""
        self._frame = frame
        if frame and frame.pixels is not None:
            self.image.setImage(frame.pixels, levels=(0, WHITE))
        else:
            self.image.clear()
        self._show_boxes(boxes)
        self.point_at(self._pointer)

    def _show_boxes(self, boxes: list[ShownBox]) -> None:
        while len(self._marks) < len(boxes):
            outline = pg.PlotCurveItem()
            label = pg.TextItem(anchor=(0, 1), fill=(0, 0, 0, 150))
            self._box.addItem(outline, ignoreBounds=True)
            self._box.addItem(label, ignoreBounds=True)
            self._marks.append((outline, label))
        for number, (outline, label) in enumerate(self._marks):
            outline.setVisible(number < len(boxes))
            label.setVisible(number < len(boxes))
        for box, (outline, label) in zip(boxes, self._marks, strict=False):
            xs, ys = zip(*box.corners, box.corners[0], strict=True)
            outline.setData(list(xs), list(ys), pen=pg.mkPen(box.colour))
            label.setText(box.label, box.colour)
            label.setPos(*box.label_corner)

    def show_tick(self, tick: Tick | None, engagement: Engagement) -> None:
        """Draw what the detector saw and found at a `tick`, in the colours of an `engagement`."""
        if not tick or not tick.seen or tick.seen.pixels is None:
            self.show_frame(None, [])
            return
        shape = tick.seen.pixels.shape
        boxes = shown_boxes(tick.recognition, engagement, shape, LABEL_SHARE * shape[0])
        self.show_frame(tick.seen, boxes)

    def point_at(self, position: QPointF | None) -> None:
        """Say what lies under the pointer's `position`, which is in the canvas's pixels."""
        self._pointer = position
        self.readout.setText(self._describe(position) or " ")  # An empty label has no height.

    def _describe(self, position: QPointF | None) -> str:
        if position is None or not self._frame or self._frame.pixels is None:
            return ""
        height, width = self._frame.pixels.shape
        point = self._box.mapSceneToView(position)
        if not (0 <= point.x() < width and 0 <= point.y() < height):
            return ""
        column = int(point.x())
        row = int(point.y())
        grey = int(self._frame.pixels[row, column])
        # A grey level is the square root of the counts, between those for black and for white.
        frame = self._frame.envelope.frame
        span = frame.white_counts - frame.black_counts
        counts = frame.black_counts + (grey / WHITE) ** 2 * span
        nearness = {0: "at most", WHITE: "at least"}.get(grey, "about")
        return f"({column}, {row})  grey {grey}, {nearness} {counts:.0f} counts"
