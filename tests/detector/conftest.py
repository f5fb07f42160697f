import os
from unittest import mock

import pytest

from evadebench_detector.offline import confine_ultralytics


@pytest.fixture
def confined(tmp_path_factory):
    """Let a test use ultralytics, and leave the environment as it was."""
    with mock.patch.dict(os.environ):
        confine_ultralytics(tmp_path_factory.mktemp("ultralytics"))
        yield
