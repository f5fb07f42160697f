"""The infrared pictures: the missile's, with the detector's boxes, and the observer's."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication, QLabel

from evadebench.console import theme
from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source
from evadebench.core.boxes import ShownBox, shown_boxes
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.drawing.observer import Observer
from evadebench_configs.support.errors import InputError
from evadebench_decision.engagement import Engagement
from evadebench_proto.module import Packet

COLOUR_MAPS = ("White hot", "Black hot", "Inferno", "Viridis")
OBSERVER_SIZE = {"width": 400, "height": 220}  # [pixels]
WHITE = 255  # the highest grey level
_GREYS = {"White hot": ("k", "w"), "Black hot": ("w", "k")}  # from cold to hot


class ImageView(View):
    """A frame that the wheel zooms and a drag moves, with the value under the pointer."""

    def __init__(self) -> None:
        super().__init__()
        self._canvas = pg.GraphicsView()
        self.readout = QLabel(" ", textFormat=Qt.TextFormat.PlainText)
        self._box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._canvas.setCentralItem(self._box)
        self._box.addItem(self.image)
        self.column.addWidget(self._canvas, 1)
        self.column.addWidget(self.readout)
        self.readout.setMinimumWidth(1)
        self._marks: list[tuple[Any, Any]] = []  # an outline and a label for each box
        self._frame: Packet | None = None
        self._pointer: QPointF | None = None
        self._remark = ""  # said while the pointer is elsewhere
        self._canvas.scene().sigMouseMoved.connect(self.point_at)
        self._box.sigTransformChanged.connect(self._place_labels_again)

    def _place_labels_again(self) -> None:
        self.drawn = ()

    def lay_out(self, source: Source) -> None:
        self.show_frame(None, [])
        for mark in self._marks:
            for item in mark:
                self._box.removeItem(item)
        self._marks = []

    def set_colours(self, name: str) -> None:
        """Use the one of COLOUR_MAPS with this `name`."""
        if name in _GREYS:
            colours = pg.ColorMap((0, 1), _GREYS[name])
        else:
            colours = pg.colormap.get(name.lower())
        self.image.setLookupTable(colours.getLookupTable(nPts=256))

    def fit(self) -> None:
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
            label.setFont(QApplication.font())
            label.textItem.document().setDocumentMargin(0)
            self._box.addItem(outline, ignoreBounds=True)
            self._box.addItem(label, ignoreBounds=True)
            self._marks.append((outline, label))
        for number, (outline, label) in enumerate(self._marks):
            outline.setVisible(number < len(boxes))
            label.setVisible(number < len(boxes) and bool(boxes[number].label))
        for box, (outline, label) in zip(boxes, self._marks, strict=False):
            xs, ys = zip(*box.corners, box.corners[0], strict=True)
            outline.setData(list(xs), list(ys), pen=theme.pen(box.colour))
            label.setText(box.label, box.colour)
            label.setPos(*box.label_corner)

    def show_tick(self, tick: Tick | None, engagement: Engagement) -> None:
        """Draw what the detector saw and found at a `tick`, in the colours of an `engagement`."""
        self._remark = ""
        if not tick or not tick.seen or tick.seen.pixels is None:
            self._remark = "No frame of this tick is at hand."
            self.show_frame(None, [])
            return
        height, width = tick.seen.pixels.shape
        zoom = max(min(self._canvas.width() / width, self._canvas.height() / height), 0.01)
        if not all(self._box.autoRangeEnabled()):
            zoom = 1 / self._box.viewPixelSize()[1]
        line_height = theme.line_height() / zoom  # in the frame's own pixels
        self.show_frame(
            tick.seen, shown_boxes(tick.recognition, engagement, (height, width), line_height)
        )

    def point_at(self, position: QPointF | None) -> None:
        """Say what lies under the pointer's `position`, which is in the canvas's pixels."""
        self._pointer = position
        self.readout.setText(self._describe(position) or self._remark or " ")  # Never no height.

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


class CameraView(ImageView):
    """What the detector got, with its boxes."""

    def draw(self, scene: Scene) -> None:
        self.show_tick(scene.source.picture, scene.trace.engagement)


class OverlayCameraView(ImageView):
    """What the detector got in the overlay's run, at the same time."""

    def draw(self, scene: Scene) -> None:
        overlay = scene.overlay
        picture = None
        if overlay and overlay.trace and overlay.past and overlay.tick:
            number = min(round(scene.time / overlay.trace.scenario.tick), overlay.past.last_tick)
            try:
                picture = overlay.past.with_frame(overlay.past.tick(number))
            except InputError as error:
                overlay.trouble = str(error)
        self.show_tick(picture, scene.trace.engagement)


class ObserverView(ImageView):
    """The whole engagement, rendered here."""

    takes_turns = True
    _trace: Trace | None = None
    _observer: Observer | None = None

    def lay_out(self, source: Source) -> None:
        super().lay_out(source)
        if source.trace is not self._trace:
            self._trace = source.trace
            self._observer = None

    def draw(self, scene: Scene) -> None:
        camera = scene.trace.scenario.camera
        if not camera:
            return
        if not self._observer:
            self._observer = Observer(camera, scene.trace.header.setup.seed, **OBSERVER_SIZE)
        self.show_frame(self._observer.frame(scene.tick.world), [])
