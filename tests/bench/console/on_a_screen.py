"""Drive the three-dimensional view, in a process that has a real X display."""

import sys
from pathlib import Path

import numpy as np
from PIL import ImageColor, ImageQt
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from evadebench.console import layouts
from evadebench.console.application import open_window
from evadebench.console.sources import ReplaySource
from evadebench_decision import palette


def settle():
    for _ in range(10):
        QTest.qWait(30)


def places_of(colour):
    """Return where the canvas has a colour, as shares of its height and its width."""
    settle()
    pixels = np.asarray(ImageQt.fromqimage(window.space.canvas.grabFramebuffer()).convert("RGB"))
    is_near = np.abs(pixels.astype(int) - ImageColor.getrgb(colour)).max(axis=2) < 8
    return np.argwhere(is_near) / pixels.shape[:2]


application = QApplication([])
window, _ = open_window(ReplaySource(Path(sys.argv[1])))
settle()
window.docking.bring_forward(layouts.SPACE)
window.slider.setValue(30)
missile = places_of(palette.VERMILION)
aircraft = places_of(palette.SKY)
assert min(len(missile), len(aircraft), len(places_of(palette.ORANGE))) > 10
assert missile[:, 1].max() < aircraft[:, 1].min()

canvas = window.space.canvas
QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=QPoint(10, 50))
QTest.mouseMove(canvas, QPoint(190, 50))  # Half a turn.
QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=QPoint(190, 50))
assert places_of(palette.VERMILION)[:, 1].min() > places_of(palette.SKY)[:, 1].max()

window.space.camera.setCurrentText("Follow the missile")
for tick in (10, 40):
    window.slider.setValue(tick)
    assert np.abs(places_of(palette.VERMILION) - 0.5).max(axis=1).min() < 0.01
assert window.screen().availableGeometry().contains(window.frameGeometry())
window.close()
