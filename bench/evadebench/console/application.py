"""Open the console, and run it until it is closed."""

import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QApplication

from evadebench.campaigns.listing import Listing
from evadebench.console import layouts, theme
from evadebench.console.menus.browsing import models_of
from evadebench.console.menus.controls import Controls
from evadebench.console.models import Wanted
from evadebench.console.repeating import detector_of, policy_of
from evadebench.console.sources import LiveSource, ReplaySource, Source
from evadebench.console.window import Window
from evadebench_configs.support.errors import BenchError, EvadebenchError, InputError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import replacing
from evadebench_decision.policies.sources import find_policy
from evadebench_proto.client import Client

SETTLING = 6  # redraws, for the plots to find their ranges before a screenshot


@dataclass(frozen=True)
class Options:
    """What `evadebench console` was asked for.

    Attributes:
        path: A recording, or the folder of a campaign or a suite.
        address: HOST:PORT of a bench to join.
        keys: The folder of keys for that bench.
        token: What a bench that started this console gave it in place of keys; or "".
        screenshot: A claimed file for a picture of the window, which then closes at the run's end.
        lab: The file of the lab in which to fly new runs.
        policies: The user's own, for flying runs again.
        detector: Likewise.
        present: Whether to begin with large text.
    """

    path: Path | None
    address: str | None
    keys: Path | None
    token: str
    screenshot: Path | None
    lab: Path | None
    policies: Sequence[str]
    detector: Path | None
    present: bool

    @property
    def models(self) -> list[str]:
        """The user's own policies and detector."""
        return [*self.policies, *([str(self.detector)] if self.detector else [])]


def open_window(source: Source | None) -> tuple[Window, Controls]:
    """Return a shown window on any `source`, in an application that exists already."""
    theme.apply()
    window = Window()
    controls = Controls(window)
    if source:
        window.watch(source)
    window.show()
    if not source:
        window.docking.bring_forward(layouts.SCENARIO)
    window.setFocus()
    return window, controls


def _source(options: Options) -> Source | None:
    keys = options.keys
    if options.address:
        is_operator = options.token or (keys and (keys / "operator.secret").exists())
        role = "operator" if is_operator else "watcher"
        client = Client(role, options.address, keys, options.token)
        return LiveSource(client, unattended=options.screenshot is not None)
    if options.path and not options.path.is_dir():
        return ReplaySource(options.path)
    return None


def _check_models(options: Options, source: Source | None, listing: Listing | None) -> None:
    """Refuse a user's model that cannot be read, or that flew none of the runs to be opened."""
    shipped = [policy for policy in options.policies if find_policy(policy).is_shipped]
    if options.detector:
        ModelFile.read(options.detector)
    flown: set[Wanted] = set()
    if listing:
        flown = {model for cell in listing.cells for model in models_of(cell)}
    elif source and source.trace:
        flown = {policy_of(source.trace), detector_of(source.trace)}
    for option in options.models:
        if flown and option not in shipped and not any(one.is_given_by(option) for one in flown):
            raise InputError(
                f"{option}: flew no run of {options.path}: its hash, or its function, is another. "
                "Give the file as it was then."
            )


class _Lookout:
    """Closes a window that has nothing to show, or that has given the screenshot it was for."""

    def __init__(self, window: Window, wants_screenshot: bool) -> None:
        self._window = window
        self._wants_screenshot = wants_screenshot
        self._first_source = window.source
        self._countdown = SETTLING
        self.failure: EvadebenchError | None = None  # for which it closed the window
        self.screenshot: QPixmap | None = None

    def look(self) -> None:
        """Decide after a redraw."""
        window = self._window
        source = window.source
        has_run = source is not self._first_source or (source and source.trace)
        # A bench that refuses us outright is bad input. Later trouble is shown in the window.
        if window.failure and (self._wants_screenshot or not has_run):
            self.failure = window.failure
            window.close()
        elif self._wants_screenshot and (not source or source.is_over):
            self._countdown -= 1
            if self._countdown == 0:
                self.screenshot = window.grab()
                window.close()


def _set_up(window: Window, controls: Controls, options: Options, listing: Listing | None) -> None:
    window.panel.lab.setText(str(options.lab or ""))
    for option in options.models:
        controls.switching.models.add(option)
    if not options.path and options.models:
        window.panel.detector.setText(str(options.detector or ""))
        for policy in options.policies[:1]:
            window.panel.policy.setCurrentText(policy)
    if options.present:
        controls.actions["Presentation"].trigger()
    if listing:
        controls.browsing.show_listing(listing)
        controls.browsing.fly_first()
    if options.screenshot and isinstance(window.source, ReplaySource):
        window.source.seek(window.source.last_tick)


def show(options: Options) -> None:
    """Show what some `options` ask for, until the window is closed."""
    source = _source(options)
    listing = Listing(options.path) if options.path and not source else None
    _check_models(options, source, listing)
    application = QApplication(sys.argv[:1])
    window, controls = open_window(source)
    _set_up(window, controls, options, listing)
    lookout = _Lookout(window, wants_screenshot=options.screenshot is not None)
    window.refreshed.connect(lookout.look)
    signal.signal(signal.SIGTERM, lambda *_: application.closeAllWindows())
    if not options.token:  # Otherwise Ctrl-C is for the bench that started us.
        signal.signal(signal.SIGINT, lambda *_: application.closeAllWindows())
    application.exec()
    if lookout.failure:
        raise lookout.failure
    if not options.screenshot:
        return
    if lookout.screenshot is None:
        raise InputError("The window was closed before the run ended, so there is no screenshot.")
    with replacing(options.screenshot) as draft:
        if not lookout.screenshot.save(str(draft), "PNG"):
            raise BenchError(f"{options.screenshot}: cannot be written.")
