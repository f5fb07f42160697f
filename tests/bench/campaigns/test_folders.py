"""A campaign's folder loses nothing, its figures hide nothing, and its memory follows the job."""

import base64
import json
import pickle
import re
import shutil
from xml.etree import ElementTree

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import evadebench
from evadebench import InputError
from evadebench.campaigns.plan import Request, make_plan
from evadebench.campaigns.worker import Worker
from evadebench.drawing.page import Page
from evadebench_decision.policies import network
from evadebench_detector import inference
from support import MODELS, command

FITTED = {"seeker": "fitted"}


def fly(folder, runs=3, **options):
    return evadebench.campaign("head-on", runs, folder, settings=FITTED, workers=1, **options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    fly(folder)
    return folder


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_force_removes_the_old_campaigns_files_and_no_others(tmp_path):
    fly(tmp_path, 1, sweep={"aircraft.flares": [1, 2]})
    mine = [tmp_path / name for name in (".lock", "figures/mine.tex", "figures/sweep-mine.pdf")]
    for file in mine:
        file.write_text("mine")
    fly(tmp_path, 1, force=True)
    assert [file.read_text() for file in mine] == ["mine"] * 3
    assert not (tmp_path / "figures/sweep-aircraft-flares.pdf").exists()


def test_not_even_force_deletes_a_folder_or_an_input_in_the_way(tmp_path):
    (tmp_path / "a/report.html").mkdir(parents=True)
    with pytest.raises(InputError, match=r"report\.html: is a folder"):
        fly(tmp_path / "a", force=True)
    (scenario := tmp_path / "summary.csv").write_text('extends = "orbit"')
    with pytest.raises(InputError, match=r"summary\.csv: is an input"):
        evadebench.campaign(scenario, 1, tmp_path, force=True)
    assert scenario.read_text() == 'extends = "orbit"'


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("manifest.json", lambda data: data[:200], "no campaign's manifest"),
        ("runs.csv", lambda data: data[:200] + bytes(200_000) + data[-50:], "line 2 is not as"),
        ("runs.csv", lambda data: data[:-10] + b"00000000,\n", "seed 2 of head-on differs"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(copy, name, spoil, message):
    (copy / name).write_bytes(spoilt := spoil((copy / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        fly(copy, 4)
    assert (copy / name).read_bytes() == spoilt


def test_a_half_copied_folder_is_mended(original, copy):
    (copy / "runs.csv").write_bytes((original / "runs.csv").read_bytes()[:300] + bytes(99))
    (copy / "summary.csv").unlink()
    fly(copy)
    for name in ("runs.csv", "summary.csv"):
        assert (copy / name).read_bytes() == (original / name).read_bytes()


def test_another_onnxruntime_is_refused_by_name(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["cells"][0]["runtime"] = "onnxruntime 1.0"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"other runtime \(onnxruntime 1\.0; here onnxruntime"):
        fly(copy, 4)


def test_the_table_tells_timeouts_and_errors_from_hits(tmp_path):
    words = ("campaign", "head-on", "--set", "seeker=ideal", "--sweep", "time_limit=5,30")
    table = command(*words, "--runs", 2, "--workers", 1, "--out", tmp_path).stdout.splitlines()
    heads, short, whole = (re.split(r"\s{2,}", line) for line in table[:3])
    columns = slice(heads.index("timeouts"), heads.index("errors") + 1)
    assert (short[columns], whole[columns]) == (["2", "0"], ["0", "0"])


def test_every_label_is_whole_and_inside_its_figure(tmp_path, monkeypatch):
    outside = []
    add_figure = Page.figure

    def measure(page, name, caption, figure, *data):
        FigureCanvasAgg(figure).draw()
        hidden = {label for axes in figure.axes for label in axes.get_xticklabels()}
        for text in figure.findobj(Text):
            box = text.get_window_extent()
            is_inside = figure.bbox.padded(1).contains(*box.min)
            is_inside = is_inside and figure.bbox.padded(1).contains(*box.max)
            if len(text.get_text()) > 8 and text not in hidden and not is_inside:
                outside.append((name, text.get_text()))
        add_figure(page, name, caption, figure, *data)

    monkeypatch.setattr(Page, "figure", measure)
    scenario = tmp_path / ("a rather long name, as people do give them \x1b[31m" * 2 + ".toml")
    scenario.write_text('extends = "head-on"\nseeker = "fitted"')
    policies = {"W" * 90 + "1": "none", "W" * 90 + "2": "timer"}
    sweep = {"aircraft.flares": [2, 4], "aircraft.turn_rate": [0.02, 0.04]}
    rows = evadebench.campaign(scenario, 1, tmp_path, policy=policies, sweep=sweep, workers=1)
    pictures = re.findall(r'base64,([^"]+)', rows.report.read_text())
    rates, *_ = (ElementTree.fromstring(base64.b64decode(picture)) for picture in pictures)
    shown = "".join("".join(rates.itertext()).split())
    assert outside == []
    assert all("".join(f"{row.place}: {row.policy}".split()) in shown for row in rows)


def test_a_sweep_holds_one_copy_of_its_events_its_policy_and_its_detector(monkeypatch):
    opened = []
    for module in (network, inference):
        monkeypatch.setattr(
            module,
            "open_session",
            lambda model, *more, real=module.open_session, **options: (
                opened.append(model.name) or real(model, *more, **options)
            ),
        )
    events = [{"at": 0, "do": "marker", "caption": f"number {k}"} for k in range(500)]

    def plan_of(points):
        settings = {"events": events, "time_limit": 0.05}
        sweep = {"aircraft.speed": range(200, 200 + points)}
        return make_plan(Request(["head-on"], [MODELS / "flares-learned.onnx"], 0, settings, sweep))

    one = plan_of(1)
    many = plan_of(20)
    assert len(pickle.dumps(many)) - len(pickle.dumps(one)) < 19 * 3000  # The events are 60 kB.
    opened.clear()
    assert {run.outcome for run in Worker(many).fly(range(20), {}).runs} == {"timeout"}
    assert sorted(opened) == ["flares-learned.onnx", "standard"]
