import pytest
from markdown_it import MarkdownIt

from tests.support import OOM, diagnose_log, pytest_run, rules, traceback
from triage.analysis.diagnose import diagnose
from triage.analysis.results import Classification, Refusal
from triage.core.failure import Failure, ParsedJob
from triage.core.safe_text import safe_line
from triage.render.markdown import MAX_BYTES, render_markdown
from triage.render.terminal import Terminal

HOSTILE = [
    "``` <img src=x> [a](https://acme.dev) @team",
    "` </details><script>x</script> **b** ``",
    "\x1b]0;title\x07\x1b[2J \x9b31m \u202eevil \x08",
    "::add-mask::x ##[error]y",
]


def classification_of(*logs):
    return Classification([diagnose_log(log) for log in logs])


def hostile_classification(text):
    classification = classification_of(
        pytest_run({f"t.py::test_a[{text}]": f"ValueError: {text}"}), text + " fail"
    )
    classification.jobs[0].job.source = text
    classification.jobs.append(diagnose(ParsedJob(text, warnings=[safe_line(text)]), rules()))
    return classification


def test_the_first_line_says_whether_the_change_is_to_blame():
    classification = classification_of(
        traceback(OOM), pytest_run({"t.py::test_a": "KeyError: 'w'"})
    )
    lines = Terminal(colour=False).render(classification).splitlines()
    assert lines[0] == "1 real failure needs your attention; others: 1 infra."
    assert lines[2:4] == ["REAL test", "  KeyError: 'w'"]


def test_twelve_legs_with_one_cause_are_one_finding():
    classification = classification_of(*(traceback(OOM, function=f"layer{n}") for n in range(12)))
    for number, job in enumerate(classification.jobs):
        job.job.name = f"leg {number}"
    text = Terminal(colour=False).render(classification)
    assert text.count("INFRA") == 1
    assert "12 jobs" in text


@pytest.mark.parametrize("text", HOSTILE)
def test_log_text_cannot_drive_a_terminal_or_a_runner(text):
    shown = Terminal(colour=False).render(hostile_classification(text), explain=True)
    assert all(line.isprintable() for line in shown.split("\n"))
    assert "##[" not in shown
    assert not any(line.lstrip().startswith("::") for line in shown.split("\n"))


@pytest.mark.parametrize("text", HOSTILE)
def test_log_text_stays_code_in_markdown(text):
    classification = hostile_classification(text)
    classification.refusals.append(Refusal(text, "empty"))
    tokens = MarkdownIt().parse(render_markdown(classification, explain=True))
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_inline", "link_open", "image"} & {child.type for child in inline}
    prose = [child.content for child in inline if child.type == "text"]
    prose += [token.content for token in tokens if token.type == "html_block"]
    assert not any(word in line for line in prose for word in ("@team", "script", "evil", "mask"))


def test_markdown_fits_a_step_summary():
    failures = [Failure(f"error {n}", excerpt="x\n" * 1000) for n in range(1000)]
    text = render_markdown(
        Classification([diagnose(ParsedJob("a", None, failures), rules())]), everything=True
    )
    assert len(text.encode()) < 1.1 * MAX_BYTES
    assert text.endswith("not shown.")
