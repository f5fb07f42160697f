"""Where a console's run comes from: a bench, or a recording. Neither ever waits."""

from evadebench.console.sources.base import Source
from evadebench.console.sources.live import LiveSource
from evadebench.console.sources.recorded import ReplaySource

__all__ = ["LiveSource", "ReplaySource", "Source"]
