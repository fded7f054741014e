"""The JSON and the CSV."""

import csv
import io
import json

import pytest

from tests.render.report import samples
from triage.render.report import render_report

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", " =1", '"=1', "\uff1d1"]
FORMULAS += ["a;=1", "a\t=1", "a\n=1", 'a";"=1', 'a",=1']


def rows(report):
    return list(csv.DictReader(io.StringIO(render_report(report, "csv"))))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("formula", FORMULAS)
def test_no_cell_can_run_as_a_formula(formula, delimiter):
    text = render_report(samples.everywhere([formula], formula), "csv")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert len(cells) > 10
    assert [cell for cell in cells if cell.strip().startswith((*"=+-@\uff1d",))] == []


@pytest.mark.parametrize("text", samples.MARKUP)
def test_names_come_back_as_they_were(text):
    report = samples.report(flaky=[samples.flaky(f"t[{text}]")])
    assert json.loads(render_report(report, "json"))["flaky"][0]["test"] == f"t[{text}]"
    assert rows(report)[-1]["name"] == f"t[{text}]".replace("\r", " ")


def test_the_csv_has_the_figures():
    found = {(row["section"], row["name"]): row for row in rows(samples.everywhere(["x"]))}
    columns = "count", "total", "share", "previous_count"
    assert [found["week", "red"][name] for name in columns] == ["28", "70", "0.4", "12"]
    assert [found["flaky", "x"][name] for name in columns] == ["4", "40", "0.1", "1"]
    assert found["runner", "x"]["status"] == "sick"
    assert {("broken", "x"), ("infra", "network"), ("unstarted", "x")} < found.keys()
    assert [found["fixed", "x"][name] for name in ("hours", "prs")] == ["36.0", "2"]
    columns = "share", "count", "hours", "repairs", "repair_hours"
    assert [found["trend", "green"][name] for name in columns] == ["0.9", "4", "16.8", "3", "2.0"]


@pytest.mark.slow
def test_nothing_is_left_out():
    report = samples.report(flaky=[samples.flaky(f"test_{number}") for number in range(1000)])
    assert len(json.loads(render_report(report, "json"))["flaky"]) == 1000
    assert sum(row["section"] == "flaky" for row in rows(report)) == 1000


@pytest.mark.parametrize("form", ["markdown", "html", "json", "csv"])
def test_an_empty_week_says_so(form):
    assert "No jobs were recorded this week." in render_report(samples.empty(), form)
    assert "No jobs were recorded" not in render_report(samples.report(), form)


def test_an_unknown_format_is_named():
    with pytest.raises(ValueError, match="no format 'pdf'"):
        render_report(samples.report(), "pdf")
