from dataclasses import replace

import pytest

from classifiers.learning.model import Model
from classifiers.learning.model_file import save_model
from classifiers.rule import Rule
from tests.past import Past, red
from tests.support import OOM, failed_step, pytest_run, rules, traceback
from triage.analysis.pipeline import Classifier
from triage.analysis.suggest import Models
from triage.core.failure import InputError

FULL = "fatal: storage volume is full, no free space remains on the disk"
QUIET = "RuntimeError: licence daemon went quiet"


@pytest.fixture
def own(tmp_path):
    """The file of a model with these weights, which calls what it excuses flaky."""

    def write(trust=0, **weights):
        places = {term: place for place, term in enumerate(weights)}
        model = Model(places, list(weights.values()), ("flaky",), [0] * len(weights), 0.8, trust)
        save_model(model, tmp_path / "own.npz")
        return tmp_path / "own.npz"

    return write


def verdicts(output, model=None):
    job = failed_step(output)
    Models(model).suggest(job)
    return [(diagnosis.verdict.outcome, diagnosis.verdict.basis) for diagnosis in job.failures]


def test_the_shipped_model_covers_wording_that_no_rule_does():
    assert failed_step(FULL).outcome == "real"
    assert verdicts(FULL) == [("infra", "model")]
    assert verdicts(traceback(QUIET)) == [("real", "default")]


def test_the_shipped_model_heeds_a_not_found_before_the_error():
    assert verdicts(f"[404] No such object\n{FULL}") == [("real", "default")]


def test_an_own_model_changes_only_what_would_be_real_by_default(own):
    model = own(licence=50, memory=50, cancelled=50, canceled=50)
    assert verdicts(traceback(QUIET), model) == [("flaky", "model")]
    assert verdicts(traceback(OOM), model) == [("infra", "rule")]
    assert verdicts("##[error]The operation was canceled.", model) == [("unknown", "default")]
    job = failed_step(traceback(OOM))
    Models(model).suggest(job)
    assert job.worst.evidence.suggestion is None


def test_the_shipped_model_does_not_overrule_a_rule_that_says_real():
    job = failed_step(FULL)
    job.worst.evidence = replace(job.worst.evidence, rule=Rule("quota", "real", "config", "Ours"))
    Models().suggest(job)
    assert job.outcome == "real"


def test_a_suggestion_for_the_job_skips_a_failure_that_looks_real(own):
    output = pytest_run({"tests/a.py::test_a": QUIET, "tests/b.py::test_b": "KeyError: 'w'"})
    assert verdicts(output, own(licence=50)) == [("flaky", "model"), ("real", "default")]


def test_an_own_model_sees_the_end_of_a_long_line(own):
    line = f"error: `cc {'-Wall ' * 150}` stopped for want of a licence"
    assert verdicts(line, own(licence=50)) == [("flaky", "model")]


def test_the_repositorys_labels_outrank_the_shipped_model(own):
    assert verdicts(FULL, own(licence=50)) == [("infra", "model")]
    assert verdicts(FULL, own(volume=-50)) == [("real", "default")]


def test_an_own_model_heeds_the_shipped_one_as_far_as_it_trusts_it(own):
    unsure = "fatal: widget frobnicator is unavailable"
    assert verdicts(unsure, own(licence=50)) == [("real", "default")]
    job = failed_step(unsure)
    Models(own(trust=9, licence=50)).suggest(job)
    assert (job.outcome, "unavailable" in job.worst.evidence.suggestion.terms) == ("flaky", True)
    assert verdicts(f"{unsure} at localhost", own(trust=9, licence=50)) == [("real", "default")]


def test_a_suggestion_is_withdrawn_with_its_model(own):
    job = failed_step(traceback(QUIET))
    Models(own(licence=50)).suggest(job)
    Models().suggest(job)
    assert (job.outcome, job.worst.evidence.suggestion) == ("real", None)


def test_a_guess_is_stored_with_its_terms_and_yields_to_the_base(own, tmp_path):
    reader = Classifier(rules(), own(licence=50))
    log = red({"tests/a.py::test_a": QUIET})
    with Past(str(tmp_path / "triage.db")) as past:
        on_pr = past.add(log, "b", 2, pr=7, reader=reader)
        assert dict(past.job(on_pr).worst.verdict.reasons[0].facts)["terms"] == "licence"
        past.add(log, "a", 1)
        assert past.verdict(on_pr) == ("real", "history")


@pytest.mark.parametrize(
    ("name", "message"),
    [("none", "cannot read.*No such file"), (".", "Is a directory"), ("empty", "it is empty")],
)
def test_a_bad_model_file_is_bad_input(tmp_path, name, message):
    (tmp_path / "empty").touch()
    with pytest.raises(InputError, match=message):
        Models(tmp_path / name)
