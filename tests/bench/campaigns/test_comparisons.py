"""Intervals and differences of flares and return, and figures for a paper."""

import re

import pandas
import pytest
from scipy import stats

import evadebench
from evadebench import InputError
from evadebench.drawing import latex
from evadebench.drawing.looks import Looks
from evadebench_configs.flares import FlareScenario
from evadebench_configs.writing import axis_label


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return evadebench.campaign(
        "head-on",
        25,
        tmp_path_factory.mktemp("compared"),
        policy=["learned", "feedback", "single"],
        settings={"seeker": "fitted"},
        reference="feedback",
        column_width=3.3,
        workers=1,
    )


@pytest.mark.parametrize(("name", "column"), [("flares", "flares_used"), ("return", "return")])
def test_means_and_their_paired_differences_have_students_intervals(rows, name, column):
    runs = pandas.read_csv(rows.runs_csv).pivot(index="seed", columns="policy", values=column)
    learned, feedback, _ = rows
    own = stats.ttest_1samp(runs["learned"], 0).confidence_interval()
    paired = stats.ttest_rel(runs["learned"], runs["feedback"]).confidence_interval()
    assert getattr(learned, f"{name}_ci95") == pytest.approx(tuple(own), abs=1e-5)
    assert learned.differences[name]["ci95"] == pytest.approx(tuple(paired), abs=1e-5)
    assert (feedback.reference, feedback.differences) == ("feedback", None)
    assert [one.second.policy for one in rows.differences] == ["feedback"] * 2


def test_a_reference_must_be_one_of_the_policies(tmp_path):
    with pytest.raises(InputError, match=r'"timr", which is no --policy\. Did you mean "timer"'):
        evadebench.campaign("head-on", 1, tmp_path, policy="timer", reference="timr")


def test_every_figure_has_the_columns_width_and_every_table_is_in_latex(rows):
    folder = rows.report.parent
    boxes = [
        re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", one.read_bytes()) for one in folder.rglob("*.pdf")
    ]
    assert [float(box[1]) for box in boxes] == [pytest.approx(3.3 * 72)] * 4
    tables = (folder / "tables.tex").read_text()
    assert tables.count(r"\begin{tabular}") == rows.report.read_text().count("<table>") == 3


def test_a_users_text_stays_text_in_latex():
    table = latex.tabular("a\nb", ["[x]"], [[r"\input{a_b} 5% & $"]])
    assert table.splitlines()[0] == r"% a\nb"
    assert r"{[x]} \\" in table
    assert r"{\textbackslash{}input\{a\_b\} 5\% \& \$} \\" in table


def test_a_policy_has_one_colour_in_any_company_and_later_lines_are_thinner():
    first, second = Looks().lines(["mine", "learned"]), Looks().lines(["timer", "learned", "mine"])
    assert [style["color"] for style in first] == [second[2]["color"], second[1]["color"]]
    assert second[0]["linewidth"] > second[1]["linewidth"] > second[2]["linewidth"]
    many = Looks()
    assert len({many.colour(f"policy {number}") for number in range(8)}) == 8


def test_a_swept_key_has_its_unit():
    labels = [axis_label(FlareScenario, key) for key in ("aircraft.speed", "aircraft.flares")]
    assert labels == ["aircraft.speed [m/s]", "aircraft.flares"]
