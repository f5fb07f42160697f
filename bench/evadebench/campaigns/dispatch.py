"""Hand a campaign's runs to an engine in batches, and get them back in order."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from evadebench.campaigns.computers import check_version
from evadebench.campaigns.engines import Engine
from evadebench.campaigns.flown import Again, Batch, Flown, this_maker
from evadebench.campaigns.plan import Plan

BATCH_SECONDS = 0.25
FLEET_RUNS = 128  # of each cell in a batch, at the least; a smaller fleet takes nearly as long
MOST_FLEET_RUNS = 8192  # The same, for all cells together. A kill loses the batches under way.
TRIAL_RUNS = 5  # A cell whose policy hangs or dies in so many first runs is flown no further.
EARLY_RUNS = 4  # The same for a whole plan that gives up early.


class Dispatcher:
    """Flies any of a plan's runs. What comes back does not depend on the number of workers."""

    def __init__(self, plan: Plan, engine: Engine) -> None:
        """Fly the runs of a `plan` on an `engine`."""
        self._plan = plan
        self._engine = engine
        self._stopped: set[int] = set()  # the trial runs in which a policy hung or died
        self.made_by = [this_maker()]  # and any other platform that a cluster has used

    def fly(self, numbers: Sequence[int], again: Again | None = None) -> Iterator[list[Flown]]:
        """Yield the runs with some rising `numbers`, a batch at a time. Some are flown `again`."""
        again = again or {}
        cells = len(self._plan.cells)
        trials = bisect_left(numbers, TRIAL_RUNS * cells) if self._plan.has_own_policy else 0
        early = min(bisect_left(numbers, EARLY_RUNS), trials) if self._plan.gives_up_early else 0
        for stage in (numbers[:early], numbers[early:trials]):
            stage_numbers = iter(stage)
            for runs in self._in_order(stage, again):
                for flown, number in zip(runs, stage_numbers, strict=False):
                    if flown.stopped:
                        self._stopped.add(number)
                yield runs
        yield from self._in_order(numbers[trials:], again)

    def _excuse(self, number: int) -> str:
        """Return why a run is not worth trying, or nothing. Each hang costs a whole limit."""
        cell, run = self._plan.locate(number)
        if not self._stopped:
            return cell.identity.fault
        cells = len(self._plan.cells)
        trials = []
        if run >= TRIAL_RUNS:
            trials.append(range(number % cells, TRIAL_RUNS * cells, cells))
        if self._plan.gives_up_early and number >= EARLY_RUNS:
            trials.append(range(EARLY_RUNS))
        for trial in trials:
            if self._stopped.issuperset(trial):
                return (
                    f'Not flown: the policy "{cell.policy.name}" hung or ended its process in each '
                    f"of its first {len(trial)} runs."
                )
        return cell.identity.fault

    def _in_order(self, numbers: Sequence[int], again: Again) -> Iterator[list[Flown]]:
        """Keep a bounded number of batches under way, each about BATCH_SECONDS long."""
        pending: deque[Callable[[], Batch]] = deque()
        least = self._least_size(len(numbers))
        size = 1
        sent = 0
        while sent < len(numbers) or pending:
            width = self._engine.width()
            while sent < len(numbers) and len(pending) < 4 * width:
                share = (len(numbers) - sent) // (2 * width) + 1  # So that workers end together.
                count = max(min(size, share), least)
                pending.append(self._submit(numbers[sent : sent + count], again))
                sent += count
            batch = pending.popleft()()
            self._note(batch.made_by)
            fitting = round(BATCH_SECONDS * len(batch.runs) / max(batch.seconds, 1e-3))
            size = max(1, min(2 * max(size, least), fitting))
            yield batch.runs

    def _least_size(self, runs: int) -> int:
        """Return the fewest of some runs that a batch should have, but for the last."""
        if not (self._plan.is_all_fleets and self._engine.flies_fleets):
            return 1
        for_fleets = min(FLEET_RUNS * len(self._plan.cells), MOST_FLEET_RUNS)
        return min(for_fleets, math.ceil(runs / self._engine.width()))

    def _submit(self, numbers: Sequence[int], again: Again) -> Callable[[], Batch]:
        excuses = [self._excuse(number) for number in numbers]
        wanted = [number for number, excuse in zip(numbers, excuses, strict=True) if not excuse]
        own = {number: again[number] for number in wanted if number in again}
        wait = self._engine.submit(wanted, own)

        def with_excused() -> Batch:
            batch = wait()
            flown = iter(batch.runs)
            runs = [Flown.failure(excuse) if excuse else next(flown) for excuse in excuses]
            return batch._replace(runs=runs)

        return with_excused

    def _note(self, maker: dict[str, str]) -> None:
        check_version(maker["version"])
        if maker not in self.made_by:
            self.made_by.append(maker)
