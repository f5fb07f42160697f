"""The three-dimensional view: its geometry, and its pixels on a virtual screen."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evadebench.console.docks import space_shapes as shapes
from evadebench_configs.sensor import Sensor
from evadebench_scene.camera import level_axes


def test_the_field_of_view_has_the_sensors_angles_and_the_scenes_axes():
    boresight = np.array((0.6, 0.48, -0.64))
    sensor = Sensor(width=640, height=320, field_of_view=0.5)
    ends = shapes.field_of_view(np.ones(3), boresight, sensor, reach=100) - 1
    corners = ends[1:8:2] @ level_axes(boresight, 0.0).T
    half = 100 * math.tan(0.25)
    assert np.abs(corners) == pytest.approx(np.tile((100, half / 2, half), (4, 1)))
    assert shapes.axes_along(boresight, 0.3) == pytest.approx(level_axes(boresight, 0.3))


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="It needs a virtual screen.")
def test_it_draws_trails_and_follows_a_body_in_a_window_that_fits_a_small_screen(recorded):
    script = Path(__file__).with_name("on_a_screen.py")
    words = ("xvfb-run", "-a", "-s", "-screen 0 1024x600x24", sys.executable, script, recorded[0])
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=200)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
