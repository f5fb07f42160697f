"""A campaign's folder in the console."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import Qt

import evadebench
from evadebench.campaigns.listing import Listing
from evadebench_configs.support.errors import InputError
from support import command

RELEASED = Path(__file__).parents[2] / "released/f6290eb"
POLICY = """from pathlib import Path
Path(__file__).with_name("loaded").touch()
def policy(observation):
    return [0, -1, 0, 1 if observation[0] < 2000 and observation[6] == 10 else -1]
"""


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """A campaign's folder, its user's policy, and its rows."""
    folder = tmp_path_factory.mktemp("campaign")
    (folder / "mine.py").write_text(POLICY)
    policies = ["timer", f"{folder / 'mine.py'}:policy"]
    options = {"settings": {"seeker": "fitted"}, "sweep": {"aircraft.speed": [200, 220]}}
    rows = evadebench.campaign("head-on", 10, folder / "out", policy=policies, workers=1, **options)
    (folder / "loaded").unlink()
    return folder / "out", folder / "mine.py", rows


def column(table, head):
    heads = [table.headerData(k, Qt.Orientation.Horizontal) for k in range(table.columnCount())]
    return [table.index(row, heads.index(head)).data() for row in range(table.rowCount())]


def click_row(user, view, row):
    place = view.visualRect(view.model().index(row, 0)).center()
    user.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_runs_are_listed_failures_first_and_a_click_flies_one_beside_another(
    person, flown, tmp_path
):
    folder, mine, rows = flown
    user = person()
    user.choose_file("Open campaign…", folder)
    panel = user.window.campaign
    hits = sum(row.runs - row.escaped for row in rows)
    assert 0 < hits < 20
    assert column(panel.runs, "outcome") == ["hit"] * hits + ["escaped"] * (40 - hits)
    rates = sorted(100 * row.escaped / row.runs for row in rows)
    assert list(map(float, column(panel.rows, "escape [%]"))) == rates
    panel.search.setText("TIMER 220")
    assert set(column(panel.runs, "scenario")) == {"head-on, aircraft.speed = 220"}
    assert column(panel.runs, "policy") == ["timer"] * 10
    panel.search.clear()
    panel.runs_view.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    assert column(panel.runs, "seed")[:5] == ["9", "9", "9", "9", "8"]
    panel.outcome.setCurrentText("hit")
    assert panel.runs.rowCount() == hits
    click_row(user, panel.rows_view, 0)
    assert panel.runs.rowCount() == round(10 - rates[0] / 10)
    panel.beside.setCurrentText("beside timer")
    assert set(column(panel.runs, "beside")) == {"escaped"}

    edited = tmp_path / "mine.py"
    edited.write_text(POLICY + "# edited")
    user.monkeypatch.setattr(user.controls._files, "_ask_for", lambda *_, **__: edited)
    click_row(user, panel.runs_view, 0)
    assert "is not the policy mine.py:policy" in user.warning()
    assert user.window.source is None
    assert not list(tmp_path.glob("loaded")) + list(mine.parent.glob("loaded"))

    moved = Path(shutil.copy(mine, tmp_path / "renamed.py"))
    user.monkeypatch.setattr(user.controls._files, "_ask_for", lambda *_, **__: moved)
    click_row(user, panel.runs_view, 0)
    user.until(lambda: "digest" in panel.note.text())
    assert panel.note.text() == (
        "mine.py:policy has the campaign's digest. timer has the campaign's digest."
    )
    shown = user.window.source.result
    beside = user.window.overlay.result
    assert (shown.outcome, beside.outcome, beside.policy) == ("hit", "escaped", "timer")
    assert shown.seed == beside.seed == int(column(panel.runs, "seed")[0])

    moved.write_text(POLICY + "# edited")
    user.click("Run again")
    assert "is not the policy renamed.py:policy" in user.warning()


def test_a_path_in_the_folder_is_never_run_and_another_file_is_refused(flown, tmp_path):
    folder, mine, _ = flown
    copy = Path(shutil.copytree(folder, tmp_path / "copy"))
    manifest = json.loads((copy / "manifest.json").read_text())
    for cell in manifest["cells"]:
        if cell["member"] != "timer":
            cell["member"] = cell["policy"] = f"{mine}:policy"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    command("console", copy, "--screenshot", tmp_path / "list.png")
    assert len(Image.open(tmp_path / "list.png").getcolors(1 << 24)) > 50
    assert not mine.with_name("loaded").exists()
    (tmp_path / "other.py").write_text(POLICY + "\n")
    refusal = command("console", copy, "--policy", f"{tmp_path}/other.py:policy", status=2)
    assert "flew no run of" in refusal.stderr


def test_a_released_campaign_is_flown_again_by_its_own_models(person):
    user = person()
    user.choose_file("Open campaign…", RELEASED / "campaign-orbit")
    panel = user.window.campaign
    panel.search.setText("learned")
    click_row(user, panel.runs_view, 0)
    user.until(lambda: "digest" in panel.note.text())
    result = user.window.source.result
    assert (result.policy, result.outcome) == (
        "learned@ed31f06d8224",
        column(panel.runs, "outcome")[0],
    )


def test_a_suites_campaigns_are_listed_as_one_and_a_spoilt_folder_is_named(flown, tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('runs = 3\nsettings = { seeker = "fitted" }\n[[tasks]]\nextends = "head-on"')
    evadebench.score(["timer", "single"], suite, tmp_path / "scores", workers=1)
    listing = Listing(tmp_path / "scores")
    assert listing.policies == ["none", "single", "timer"]
    assert listing.partners("timer").tolist() == [6, 7, 8, 6, 7, 8, -1, -1, -1]

    with pytest.raises(InputError, match="holds no campaign"):
        Listing(tmp_path)
    copy = Path(shutil.copytree(flown[0], tmp_path / "copy"))
    lines = (copy / "runs.csv").read_bytes().splitlines(keepends=True)
    (copy / "runs.csv").write_bytes(b"".join(lines[:8]) + lines[8][:9])
    assert len(Listing(copy).seed) == 7  # It was cut short in a line.
    (copy / "runs.csv").write_bytes(b"".join(lines[:3] + lines[4:]))
    with pytest.raises(InputError, match="line 4 is not as the campaign wrote it"):
        Listing(copy)
