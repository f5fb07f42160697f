"""A run in a fleet is, to the digit, the run that is flown alone."""

import csv

import onnx
import pytest

import evadebench
from evadebench.campaigns import worker
from evadebench.campaigns.plan import Request, make_plan
from evadebench.campaigns.worker import Worker

RUNS = 70  # more than there are lanes
POOR = {"decision_latency": [0, 0.3], "observation_delay": 0.07}
FITTED = {"seeker": "fitted"}
FLARE_POLICIES = ["learned", "paper", "none", "random", "single", "timer", "feedback"]
ORBIT_POLICIES = ["learned", "paper", "none", "sogl", "sogl-filtered"]


@pytest.fixture
def fleets(monkeypatch):
    """The number of runs that each fleet has given."""
    sizes = []
    fly_fleet = worker.fly_fleet

    def counted(*arguments):
        runs = fly_fleet(*arguments)
        sizes.append(len(runs))
        return runs

    monkeypatch.setattr(worker, "fly_fleet", counted)
    return sizes


def together_and_alone(scenario, policies, settings, runs=RUNS):
    plan = make_plan(Request([scenario], policies, 1235, settings))
    numbers = range(runs * len(plan.cells))
    lone = Worker(plan)
    alone = [lone.fly([number], {}).runs[0] for number in numbers]
    return Worker(plan).fly(numbers, {}).runs, alone


@pytest.mark.parametrize(
    ("scenario", "policies", "settings", "runs"),
    [
        ("spread", FLARE_POLICIES, FITTED, RUNS),
        ("head-on", FLARE_POLICIES, FITTED | POOR | {"noise.range": 30}, 9),
        ("head-on", ["learned@7cde403892c3"], {"seeker": "ideal", "time_limit": 9}, 9),
        ("orbit", ORBIT_POLICIES, {"defender.distance": [0, 15000]}, 9),
        ("orbit", [*ORBIT_POLICIES, "learned@ed31f06d8224"], POOR | {"noise.los": 5e-5}, 9),
    ],
)
def test_a_fleet_gives_the_runs_that_are_flown_alone(scenario, policies, settings, runs, fleets):
    together, alone = together_and_alone(scenario, policies, settings, runs)
    assert fleets == [runs] * len(policies)
    assert together == alone
    assert len({run.digest for run in alone}) > runs - 1


def policy_file(folder, body, batches="other"):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17], metadata_props: ["batches": "{batches}"]> '
        "policy (float[n, 8] observation) => (float[n, 4] action) {"
        "columns = Constant<value = int64[4] {1, 2, 4, 2}>() "
        f"picked = Gather<axis = 1>(observation, columns) {body} }}"
    )
    onnx.save(model, folder / "policy.onnx")
    return str(folder / "policy.onnx")


MIXES_ROWS = "mean = ReduceMean<axes = [0]>(picked) action = Add(picked, mean)"


def test_a_users_file_is_asked_row_by_row(tmp_path, fleets):
    together, alone = together_and_alone("head-on", [policy_file(tmp_path, MIXES_ROWS)], FITTED, 9)
    assert fleets == [9]
    assert together == alone


def test_a_file_whose_batches_prove_inexact_is_flown_alone(tmp_path):
    file = policy_file(tmp_path, MIXES_ROWS, batches="exact")
    together, alone = together_and_alone("head-on", [file], FITTED, 9)
    assert together == alone


def test_an_action_that_is_not_finite_fails_its_own_run_and_no_other(tmp_path, fleets):
    root = "two = Constant<value = float {2.0}>() room = Sub(two, picked) action = Sqrt(room)"
    file = policy_file(tmp_path, root)  # It fails at an azimuth over 2.
    together, alone = together_and_alone("spread", [file], FITTED, 12)
    assert fleets == [0]
    assert together == alone
    assert 0 < sum("not 4 finite numbers" in run.error for run in alone) < 12


def test_any_number_of_workers_gives_the_digest_of_run(tmp_path):
    for workers in (1, 2):
        evadebench.campaign(
            "head-on", 600, tmp_path / str(workers), settings=FITTED, workers=workers
        )
    text = (tmp_path / "1" / "runs.csv").read_text("utf-8-sig")
    assert text == (tmp_path / "2" / "runs.csv").read_text("utf-8-sig")
    for row in list(csv.DictReader(text.splitlines()))[::299]:
        alone = evadebench.run("head-on", seed=int(row["seed"]), settings=FITTED, in_process=True)
        assert alone.digest == row["digest"]
