"""What a campaign keeps of one run, and how it flies one on modules that are ready."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evadebench.core.flight import Flight
from evadebench.core.lateness import Waits
from evadebench.core.loop import Detail
from evadebench.core.timings import Charges, Timing
from evadebench.links.link import ModuleLost
from evadebench_configs.support.errors import EvadebenchError, printable
from evadebench_decision.engagement import Figures
from evadebench_decision.registry import engagement_of
from evadebench_proto.module import this_platform, this_version

ERROR = "error"  # in place of an outcome
MISSED = "missed_decisions"  # It is kept as one more figure, of the runs that have a latency.
RETURN = "return"  # So is this, by the engagement's default reward.

# By its number, each saved run that is only being checked, with any latencies [s] measured in it.
Again = Mapping[int, Sequence[float]]


class Flown(NamedTuple):
    """One run."""

    outcome: str
    figures: dict[str, float]  # those that apply
    digest: str = ""
    error: str = ""
    stopped: bool = False  # Its policy hung, or ended its process.
    timing: Timing | None = None  # if it was timed
    was_waited_for: bool = False  # Its policy was late, and not charged for that.

    @classmethod
    def finished(
        cls, outcome: str, figures: Figures, digest: str, paid: float | None, missed: int | None
    ) -> Flown:
        """Return a run that has an outcome.

        Args:
            outcome: Its name.
            figures: The engagement's own.
            digest: The run's.
            paid: Its return, if its decision module gave one.
            missed: How many decisions it missed, if it had a latency.
        """
        kept = dict(figures)
        if paid is not None:
            kept[RETURN] = round(paid, 9)
        if missed is not None:
            kept[MISSED] = missed
        return cls(outcome, kept, digest)

    @classmethod
    def failure(cls, error: str, stopped: bool = False) -> Flown:
        """Return a run that ended in an `error`, or in which the policy `stopped` its process."""
        line = printable(" ".join(error.split()))
        return cls(ERROR, {}, error=line, stopped=stopped)


class Batch(NamedTuple):
    """Some runs, how long they took [s], and what flew them."""

    runs: list[Flown]
    seconds: float
    made_by: dict[str, str]


def this_maker() -> dict[str, str]:
    """Return the version and the platform of this process, as a manifest records them."""
    return {"version": this_version(), "platform": this_platform()}


def fly_run(flight: Flight, is_timed: bool, pace: float | None = None) -> Flown:
    """Fly a `flight`. One that `is_timed` goes tick by tick, at any `pace`. It may fail."""
    scenario = flight.scenario
    waits = Waits(scenario)
    charges = Charges()
    try:
        if is_timed:
            flight.fly([waits, charges], pace, detail=Detail.EVERY_TICK)
            world = flight.tally.world
        else:
            world = flight.fly_quickly([waits])
    except ModuleLost:
        raise
    except EvadebenchError as error:
        flown = Flown.failure(str(error))
    else:
        ending = world.ending
        figures = engagement_of(scenario).typed_figures(ending.figures)
        paid = ending.total_reward if ending.HasField("total_reward") else None
        missed = world.missed_decisions if scenario.has_latency else None
        flown = Flown.finished(ending.outcome, figures, ending.digest, paid, missed)
    if waits.were_long:
        flown = flown._replace(was_waited_for=True)
    if is_timed:
        flown = flown._replace(timing=_timing_of(flight, pace, charges))
    return flown


def _timing_of(flight: Flight, pace: float | None, charges: Charges) -> Timing:
    result = flight.tally.result()
    return Timing(
        durations=dict(flight.tally.durations),
        hosts={role: module["host"] for role, module in result.modules.items()},
        pace=pace,
        late=result.late,
        stale_ticks=result.stale_ticks,
        measured=charges.seconds if flight.scenario.measures_latency else (),
    )
