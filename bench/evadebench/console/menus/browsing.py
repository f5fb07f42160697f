"""What a click in the Campaign dock does: fly that run again, and any other beside it."""

from pathlib import Path

from evadebench.campaigns.listing import ListedCell, Listing
from evadebench.console import layouts
from evadebench.console.menus.switching import Switching
from evadebench.console.models import Wanted
from evadebench.console.sources import Source
from evadebench.console.sources.own_bench import Choice, OwnBench
from evadebench.console.window import Window
from evadebench_configs.support.errors import InputError
from evadebench_proto.journal_pb2 import Order

_AT_ONCE = (Order(pace=0), Order(pause=False))


def models_of(cell: ListedCell) -> tuple[Wanted, Wanted]:
    """Return the policy and the detector that flew a `cell`."""
    hashes = cell.stored.models
    policy = Wanted("policy", cell.stored.member, hashes["policy_sha256"])
    return policy, Wanted("detector", "of this campaign", hashes.get("detector_sha256", ""))


class Browsing:
    """Flies a campaign's runs as fast as it can, and holds each to its digest."""

    def __init__(self, window: Window, switching: Switching) -> None:
        """Serve the Campaign dock of a `window`, and begin runs through `switching`."""
        self._window = window
        self._switching = switching
        self._flights: dict[int, Source] = {}  # by place in the listing, until they are checked

    @property
    def _listing(self) -> Listing:
        assert self._window.campaign.listing
        return self._window.campaign.listing

    def show_listing(self, listing: Listing) -> None:
        """List the runs of a `listing`."""
        self._flights = {}
        self._window.campaign.show_listing(listing)
        self._window.docking.offer(layouts.CAMPAIGN, True)
        self._window.docking.bring_forward(layouts.CAMPAIGN)

    def open_folder(self, folder: Path) -> None:
        """List the runs in a campaign's or a suite's `folder`."""
        self.show_listing(Listing(folder))

    def fly_first(self) -> None:
        """Fly the run at the top of the list, or say what that needs."""
        panel = self._window.campaign
        for run in panel.runs.shown[:1].tolist():
            try:
                self._choice(run)
            except InputError as error:
                panel.note.setText(f"{panel.note.text()} The first: {error}")
            else:
                panel.choose_run(run)

    def _choice(self, run: int) -> Choice:
        cell = self._listing.cells[self._listing.cell[run]]
        seed = int(self._listing.seed[run])
        scenario = cell.scenario(seed)
        policy, detector = models_of(cell)
        models = self._switching.models
        has_times = scenario.measures_latency and run not in self._listing.errors
        return Choice(
            name=Path(cell.stored.scenario).stem,
            scenario=scenario,
            policy=models.policy(cell.engagement, policy),
            detector=models.detector(detector),
            latencies=cell.latencies(seed) if has_times else "",
            is_pinned=True,
        )

    def fly(self, run: int) -> None:
        """Show the `run` at this place of the listing, over any partner of it."""
        partners = self._window.campaign.partners
        partner = -1 if partners is None else int(partners[run])
        choice = self._choice(run)
        other = self._choice(partner) if partner >= 0 else None
        source = self._switching.switch(lambda: OwnBench(choice, _AT_ONCE))
        if not source:
            return
        self._flights = {run: source}
        if other:
            self._flights[partner] = OwnBench(other, _AT_ONCE)
            self._window.set_overlay(self._flights[partner])
        self._window.campaign.note.setText(f"Flying seed {self._listing.seed[run]} again.")

    def check_flights(self) -> None:
        """Once the runs that were asked for are over, say whether they are the campaign's."""
        if not self._flights or not all(source.is_over for source in self._flights.values()):
            return
        findings = [self._finding(run, source) for run, source in self._flights.items()]
        if len(self._flights) > 1 and self._window.overlay_camera.isVisible():
            self._window.docking.bring_forward(layouts.OVERLAY_CAMERA)
        self._flights = {}
        self._window.campaign.note.setText(" ".join(findings))

    def _finding(self, run: int, source: Source) -> str:
        listing = self._listing
        policy = listing.cells[listing.cell[run]].policy
        digest = source.result.digest if source.result else None
        if run in listing.errors:
            again = "Now it did not fail." if digest else "It failed again."
            return f"{policy} failed in the campaign: {listing.errors[run]:.300} {again}"
        if not digest:
            return f"{policy} did not fly to its end."
        if digest == listing.digests[run]:
            return f"{policy} has the campaign's digest."
        return (
            f"{policy} has ANOTHER digest than in the campaign. A file that it imports, the "
            "machine or the release may differ."
        )
