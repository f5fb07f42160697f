"""Workers that stay from one campaign to the next."""

from contextlib import closing

import psutil

from evadebench.campaigns.engines import Crew
from evadebench.campaigns.plan import Request
from evadebench.campaigns.running import fly_plan, plan_for


def digests(folder, scenario, **options):
    plan = plan_for(Request([scenario], ["learned"]), folder, force=False)
    flown = []
    fly_plan(plan, 8, folder, lambda *progress: None, keep=flown.append, **options)
    return [run.digest for run in flown]


def test_a_crew_flies_each_plan_as_new_workers_would_and_then_ends(tmp_path):
    before = set(psutil.Process().children())
    with closing(Crew()) as crew:
        first = digests(tmp_path / "a", "orbit", workers=2, crew=crew)
        workers = set(psutil.Process().children()) - before
        second = digests(tmp_path / "b", "orbit-literal", workers=2, crew=crew)
        assert len(workers) == 2
        assert set(psutil.Process().children()) - before == workers
    assert not any(worker.is_running() for worker in workers)
    assert first == digests(tmp_path / "c", "orbit", workers=1)
    assert second == digests(tmp_path / "d", "orbit-literal", workers=1)
    assert first != second
