import json
import re
from contextlib import nullcontext

import pandas
import pytest

import evadebench
from evadebench.campaigns.plan import Plan
from evadebench.checks import timing
from evadebench.studies import study
from evadebench.studies.bait_results import SCENARIOS
from evadebench.studies.reproduction import PAPERS, reproduce
from evadebench.training import together
from evadebench.training.legs import train_leg
from evadebench.training.running import train
from evadebench_configs import loader
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.support.errors import InputError
from support import MODELS, ROOT

FITTED = {"seeker": "fitted"}
HELD_OUT = {"seed": EVALUATION_SEEDS.start, "workers": 1}
TINY = {"hidden": [8], "rounds": 1, "episodes_per_round": 2, "evaluation_runs": 1}


@pytest.fixture
def tiny_study(monkeypatch):
    """Two runs a cell, no trial runs, few timed decisions, and flare runs that start near."""
    parse = loader.read_toml

    def parse_with_a_near_start(path):
        values = parse(path)
        if path.stem in SCENARIOS:
            values["aircraft"]["position"] = [0, 0, 1200]
            values["aircraft"]["heading"] = 1.5708
        return values

    monkeypatch.setattr(loader, "read_toml", parse_with_a_near_start)
    monkeypatch.setattr(study, "QUICK_SHARE", 0)
    monkeypatch.setattr(study, "QUICK_LEAST", 2)
    monkeypatch.setattr(study, "_seconds_per_seed", lambda plan: 1.0)
    monkeypatch.setattr(timing, "DECISIONS", 20)
    monkeypatch.setattr(together, "local_trainer", lambda processes: nullcontext(train_leg))


@pytest.mark.parametrize(
    ("paper", "policy", "figures"),
    [
        (
            "bait",
            "flare_policy.py:policy",
            ("learning-curves", "tracks-paper", "ranges-none", "escape-against-flares"),
        ),
        (
            "orbit",
            "orbit_policy.py:Policy",
            ("learning-curves", "engagement-learned", "sweep-distance", "sweep-los"),
        ),
    ],
)
def test_a_report_is_made_from_fresh_trainings_and_has_a_row_for_the_users_policy(
    tmp_path, monkeypatch, tiny_study, paper, policy, figures
):
    module = PAPERS[paper]
    tiny = dict.fromkeys(module.TRAININGS, TINY)
    tiny[f"{paper}-untrained"] = TINY | {"rounds": 0}
    tiny["scripts"] = {"most_flares": 1, "flare_costs": [0.01], "generations": 1, "runs": 1}
    monkeypatch.setattr(module, "QUICK_TRAININGS", tiny)
    monkeypatch.setattr(Plan, "has_own_policy", False)  # or each campaign would start a process
    policies = [f"{ROOT}/examples/{policy}"]
    claims, report = reproduce(paper, tmp_path, True, retrain=True, policies=policies, workers=1)

    verdicts = {claim.what: claim.verdict for claim in claims}
    assert set(verdicts.values()) >= {"calibrated", "not comparable", "inconclusive"}
    assert "reproduced" not in verdicts.values()  # Two runs cannot earn that.
    assert pandas.read_csv(tmp_path / "figures/claims.csv").what.tolist() == list(verdicts)
    assert all((tmp_path / f"figures/{name}.pdf").exists() for name in figures)
    assert policy in report.read_text()

    recipe = {"bait": "bait-improved", "orbit": "orbit-paper"}[paper]
    card = json.loads((tmp_path / "trainings" / recipe / "seed-0/card.json").read_text())
    campaign = {"bait": "image-trained", "orbit": "literal"}[paper]
    assert card["sha256"] in (tmp_path / "campaigns" / campaign / "manifest.json").read_text()
    fresh = json.loads((tmp_path / f"{paper}-curves.json").read_text())
    for name, (first, *_) in study.shipped(f"{paper}-curves.json").items():
        assert set(first) == set(fresh[name][0])
    with pytest.raises(InputError, match="holds another report"):
        reproduce({"bait": "orbit", "orbit": "bait"}[paper], tmp_path)


@pytest.mark.parametrize(("paper", "game"), [("bait", "flares"), ("orbit", "orbit")])
def test_the_shipped_curves_are_whole_and_include_the_shipped_policies(paper, game):
    cards = study.shipped(f"{paper}-curves.json")
    assert {recipe: len(seeds) for recipe, seeds in cards.items()} == PAPERS[paper].TRAININGS
    for name in ("paper", "learned", "untrained"):
        card = json.loads((MODELS / f"{game}-{name}.json").read_text())
        assert cards[card["recipe"]][card["seed"]]["curve"] == card["curve"]


def test_the_papers_flare_policy_escapes_with_few_flares_and_its_control_does_not(tmp_path):
    rows = evadebench.campaign(
        SCENARIOS, 40, tmp_path, policy=["paper", "untrained"], settings=FITTED, **HELD_OUT
    )
    assert min(row.escape_rate for row in rows[::2]) >= 0.95
    assert max(row.mean_flares for row in rows[::2]) <= 6
    assert [row.escaped for row in rows[1::2]] == [0, 0, 0, 0]


def test_the_papers_spacecraft_policy_escapes_at_a_lead_where_sogl_seldom_does(tmp_path):
    settings = {"defender.distance": 12_500}
    paper, sogl = evadebench.campaign(
        "orbit", 40, tmp_path, policy=["paper", "sogl"], settings=settings, **HELD_OUT
    )
    assert paper.escape_rate > sogl.escape_rate + 0.25


def test_a_quick_study_says_how_long_it_takes_and_flies_a_share_of_the_runs(tmp_path, capsys):
    quick = study.Study(tmp_path, quick=True, workers=1, cluster=None, force=False)
    jobs = {
        "many": study.Job(["orbit"], ["none"], 500),
        "few": study.Job(["orbit"], ["none"], 100),
        "nobody": study.Job(["orbit"], [], 100),
    }
    runs = {name: summary.rows[0].runs for name, summary in quick.fly(jobs).items()}
    assert runs == {"many": 20, "few": 16}
    assert re.search(r"takes about \d+\.\d min on 1 core\.", capsys.readouterr().err)


def test_a_report_says_what_its_campaigns_noted(tmp_path, tiny_study):
    (tmp_path / "dice.py").write_text(
        "import os\ndef policy(observation):\n    return [byte / 255 for byte in os.urandom(2)]\n"
    )
    tiny = study.Study(tmp_path, quick=True, workers=1, cluster=None, force=False)
    tiny.fly({"own": study.Job(["orbit"], [f"{tmp_path}/dice.py:policy"], 2)})
    assert "does not repeat" in tiny.page("A title", [], []).save().read_text()


def test_the_fit_learns_the_image_loops_probability(tmp_path):
    card = train(
        "fitted", tmp_path, settings={"scenarios": ["head-on"], "runs": 150, "epochs": 150}
    )
    assert card["rms_error"] < 0.6 * card["mean_probability"]


@pytest.mark.parametrize("recipe", ["fitted", "scripts"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "head-on"\nsensor.field_of_view = 0.2', r"default \[sensor\] only"),
        ('extends = "head-on"\nseeker = "ideal"', '"seeker" is "ideal"'),
        ('extends = "table5-ii"', "events fire on the bench only"),
        ('extends = "orbit"', "no flare scenario"),
    ],
)
def test_a_fit_or_a_tuning_refuses_what_the_fit_does_not_stand_for(tmp_path, recipe, text, message):
    (tmp_path / "mine.toml").write_text(text)
    scenarios = ["head-on", str(tmp_path / "mine.toml")]
    with pytest.raises(InputError, match=rf"mine\.toml: .*{message}"):
        train(recipe, tmp_path / "out", settings={"scenarios": scenarios})


def test_tuning_finds_a_single_flare_far_better_than_a_random_one(tmp_path):
    train(
        "scripts",
        tmp_path,
        settings={
            "scenarios": ["head-on"],
            "most_flares": 1,
            "flare_costs": [],
            "generations": 2,
            "runs": 40,
        },
    )
    (tuning,) = json.loads((tmp_path / "scripts.json").read_text())["scenarios"]["head-on"]["timer"]
    (row,) = evadebench.campaign(
        "head-on",
        200,
        tmp_path / "flown",
        policy="timer",
        settings={"seeker": "fitted", "timer": tuning},
        workers=1,
    )
    assert row.escape_rate > 0.7
