"""The dock of the three-dimensional view. It needs OpenGL, and says so if there is none."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel

from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source

if TYPE_CHECKING:
    from evadebench.console.docks.space_canvas import SpaceCanvas

LEAST_VERSION = (2, 1)  # of OpenGL, for pyqtgraph
_NO_OPENGL = (
    "This view needs OpenGL 2.1, which this display does not offer. The other docks work without "
    "it. On Debian: apt install libgl1-mesa-dri"
)


def _new_canvas() -> SpaceCanvas | None:
    context = QOpenGLContext()
    if not context.create() or context.format().version() < LEAST_VERSION:
        return None
    try:
        from evadebench.console.docks.space_canvas import SpaceCanvas
    except ImportError:  # PyOpenGL found no library.
        return None
    return SpaceCanvas()


class SpaceView(View):
    """OpenGL is first asked for when this is first drawn, so a closed dock costs nothing."""

    takes_turns = True

    def __init__(self) -> None:
        super().__init__()
        self.camera = QComboBox()
        self.camera.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.camera.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.camera.currentIndexChanged.connect(lambda: self.fit())
        self.note = QLabel(wordWrap=True, indent=4, textFormat=Qt.TextFormat.PlainText)
        row = QHBoxLayout()
        row.addWidget(self.camera)
        row.addWidget(self.note, 1)
        self.column.addLayout(row)
        self.canvas: SpaceCanvas | None = None
        self._has_asked = False

    def lay_out(self, source: Source) -> None:
        assert source.trace
        chosen = self.camera.currentData()
        self.camera.clear()
        self.camera.addItem("Orbit the whole run", "")
        for body in source.trace.engagement.bodies:
            if not body.is_numbered:
                self.camera.addItem(f"Follow the {body.name}", body.name)
        self.camera.setCurrentIndex(max(self.camera.findData(chosen), 0))
        self.fit()

    def fit(self) -> None:
        self.drawn = ()
        if self.canvas:
            self.canvas.reset_camera()

    def draw(self, scene: Scene) -> None:
        if not self._has_asked:
            self._has_asked = True
            self.canvas = _new_canvas()
            if self.canvas:
                self.column.addWidget(self.canvas, 1)
            else:
                self.camera.hide()
                self.note.setText(_NO_OPENGL)
        if self.canvas:
            self.canvas.draw(scene, followed=self.camera.currentData())
            self.note.setText(self.canvas.scale_in_words)
