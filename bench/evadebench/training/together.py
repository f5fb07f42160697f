"""Train many policies side by side, each into a folder of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from evadebench.campaigns.computers import check_version, count_workers, refuse_both
from evadebench.progress import Report, progress_bar
from evadebench.training.folder import Record, claim_training, finished_card, scenarios_in
from evadebench.training.legs import Leg
from evadebench.training.order import Order
from evadebench.training.process import borrowing_the_process
from evadebench.training.running import naming_failures, write_card
from evadebench.training.trainers import Trainer, cluster_trainer, local_trainer
from evadebench_configs.support.errors import EvadebenchError, InputError
from evadebench_configs.support.outputs import make_folder, write_bytes
from evadebench_decision.learning.training import CHECKPOINT, Recipe, Training

LEG_SECONDS = 30.0  # A kill loses this much, and the time to the next evaluation.


class _Job:
    """One training of the many. Making it checks its recipe, and writes nothing."""

    def __init__(self, order: Order) -> None:
        if not isinstance(order.recipe, Recipe):
            raise InputError(
                f'"{order.asked["recipe"]}" trains no policy, so it has no learning curve. '
                "Train it without --seeds, --sweep, --workers and --cluster."
            )
        self.order = order
        self.recipe = order.recipe
        self.reward = self._training().reward
        self.record = order.asked
        self.card: Record | None = None
        self.rounds_done = 0

    def _training(self) -> Training:
        return Training(self.recipe, self.order.scenarios, self.order.asked["seed"])

    def claim(self, claims: ExitStack, force: bool) -> None:
        """Hold its folder until the `claims` end, and see how far it has come."""
        order = self.order
        claim = claim_training(order.folder, order.asked, force, order.inputs)
        self.record = claims.enter_context(claim)
        self.card = finished_card(order.folder, self.record)
        self.rounds_done = self.recipe.rounds
        if not self.card:
            training = self._training()
            training.resume(order.folder)  # A damaged checkpoint is named here, where it lies.
            self.rounds_done = training.progress.round

    def finish(self, trainer: Trainer, advanced: Callable[[], None]) -> None:
        """Have a `trainer` train it to the end. Save each leg, and then call `advanced`."""
        folder = self.order.folder
        record = self.record
        leg = Leg(self.recipe, scenarios_in(record), record["seed"], self.reward, LEG_SECONDS)
        with naming_failures(folder):
            if (folder / CHECKPOINT).exists():
                leg = replace(leg, checkpoint=(folder / CHECKPOINT).read_bytes())
            while not self.card:
                arrival = trainer(leg)
                check_version(arrival.maker["version"])
                if arrival.checkpoint:
                    write_bytes(folder / CHECKPOINT, arrival.checkpoint)
                for name, data in arrival.files.items():
                    make_folder((folder / name).parent)
                    write_bytes(folder / name, data)
                if arrival.scores:
                    self.card = write_card(folder, record, arrival.scores, arrival.maker)
                leg = replace(leg, checkpoint=arrival.checkpoint)
                self.rounds_done = arrival.rounds
                advanced()


class Together:
    """Some policies' trainings. Each ends as `train` alone would make it."""

    def __init__(self, orders: Sequence[Order], workers: int | None, cluster: str | None) -> None:
        """Check what is asked. Nothing is written yet.

        Args:
            orders: The trainings.
            workers: How many local processes to use; None is as many as the cores allow.
            cluster: The address of a Dask scheduler to use instead.
        """
        refuse_both(workers, cluster)
        with borrowing_the_process(1):
            self._jobs = [_Job(order) for order in orders]
        self._cluster = cluster
        self._processes = count_workers(workers)
        if workers is None:
            threads = max(job.recipe.threads or self._processes for job in self._jobs)
            self._processes = max(self._processes // threads, 1)

    def train(self, force: bool, progress: bool) -> list[Record]:
        """Finish them all, and return their cards. One that fails stops no other, and raises last.

        Args:
            force: Whether to delete the trainings that the folders hold, and begin again.
            progress: Whether to show a progress bar.
        """
        jobs = self._jobs
        cluster = self._cluster
        processes = min(self._processes, len(jobs))
        trainers = cluster_trainer(cluster) if cluster else local_trainer(processes)
        waiting = ThreadPoolExecutor(len(jobs) if cluster else processes)
        # They end in reverse: the trainers' end frees the threads, and only then are folders free.
        with ExitStack() as claims, waiting, trainers as trainer:
            with borrowing_the_process(1):
                for job in jobs:
                    job.claim(claims, force)
            with progress_bar("Training", progress) as report, ExitStack() as queued:
                queued.callback(waiting.shutdown, wait=False, cancel_futures=True)
                advanced = partial(_show, jobs, report)
                advanced()
                futures = [waiting.submit(job.finish, trainer, advanced) for job in jobs]
                errors = [future.exception() for future in futures]
        for job, error in zip(jobs, errors, strict=True):
            if isinstance(error, EvadebenchError):
                raise type(error)(f"{job.order.folder}: {error}")
            if error:
                raise error
        return [job.card for job in jobs if job.card]


def _show(jobs: Sequence[_Job], report: Report) -> None:
    finished = sum(1 for job in jobs if job.card)
    done = sum(job.rounds_done for job in jobs) + finished
    total = sum(job.recipe.rounds for job in jobs) + len(jobs)
    report(done, total, f"{finished} of {len(jobs)} done")
