"""Rebuild the ranker's weights, and print its accuracy on projects that it has not seen.

    python -m triage.analysis.build_ranker FOLDER...

Each folder has a `labels.jsonl`, as described in docs/reason.md.
"""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, vstack

from classifiers.rulebook import RuleBook
from triage.analysis.diagnose import diagnose
from triage.analysis.headlines import Headlines
from triage.analysis.merge import read_job
from triage.analysis.results import JobResult
from triage.core.failure import Failure, InputError
from triage.inputs import open_source
from triage.readers.wording import is_wrapper
from triage.reason.candidates import Choice, within_step
from triage.reason.excerpt import readable
from triage.reason.line_features import PARSER_SLOTS, SLOTS, features
from triage.reason.rank import WEIGHT_UNIT, WEIGHTS_FILE

_FOLDS, _MIN_PROJECTS, _PENALTY, _ITERATIONS = 5, 2, 2.0, 40
# Facts carry over to other projects better than words do, so their weights are penalised less.
_FACT_SCALE = 2.0
# This share of the loss wants every labelled line to score well, and the rest any one of them.
_ALL_LINES_SHARE = 0.3
_SHOWN_FAILURES = 3
# Which job of a run a label describes. Cancelled jobs explain nothing.
_ORDER = ("real", "infra", "flaky", "unknown", "passed")
_Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class _LabelledLog:
    folder: str
    project: str
    needles: list[str]
    whole_lines: bool
    job: JobResult
    headlines: Headlines

    def has_reason(self, lines: Iterable[str]) -> bool:
        """Return whether a line holds a needle, or is a long part of one that is a whole line."""
        return any(
            needle in line or (self.whole_lines and len(line) >= 12 and line in needle)
            for line in map(_squeezed, lines)
            for needle in self.needles
        )


@dataclass(frozen=True, slots=True)
class _Example:
    project: str
    features: csr_matrix
    """One row for each candidate."""
    is_reason: list[bool]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=WEIGHTS_FILE)
def main(folders: Sequence[Path], out: Path) -> None:
    rules = RuleBook()
    logs = [log for folder in folders for log in _read_folder(folder, rules)]
    examples = [example for log in logs for example in _examples(log)]
    if len({_fold(each.project) for each in examples}) < 2:
        raise click.ClickException("too few projects have a log whose reason is a candidate")
    results = defaultdict(list)
    for fold in range(_FOLDS):
        weights = _fit([each for each in examples if _fold(each.project) != fold])
        for log in (each for each in logs if _fold(each.project) == fold):
            results[log.folder].append(_evaluate(log, rules, weights))
    print(f"Cross-validated by project, in {_FOLDS} folds:")
    print(f"{'':12}{'logs':>6}{'unranked':>10}{'headline':>10}{'excerpt':>10}")
    for folder, rows in sorted(results.items()):
        print(f"{folder:12}{len(rows):6}" + "".join(f"{n:10.1%}" for n in np.mean(rows, axis=0)))
    out.write_bytes(_fit(examples))
    print(f"Wrote {out}, learned from {len(logs)} logs.")


def _read_folder(folder: Path, rules: RuleBook) -> Iterator[_LabelledLog]:
    labels = folder / "labels.jsonl"
    try:
        for line in filter(str.strip, labels.read_text(encoding="utf-8-sig").split("\n")):
            row = json.loads(line)
            is_explained = row.get("needles") and row.get("verdict") not in ("passed", "unknown")
            if is_explained and row.get("split") != "test":
                yield _read_log(folder, row, rules)
    except KeyError as error:
        raise click.ClickException(f"{labels}: a row has no {error}") from None
    except (OSError, ValueError, InputError) as error:
        raise click.ClickException(f"{labels}: {error}") from None


def _read_log(folder: Path, row: dict[str, Any], rules: RuleBook) -> _LabelledLog:
    jobs = []
    with open_source(str(folder / row["file"])) as found:
        for files in found:
            headlines = Headlines()
            job = read_job(row["file"], files, rules.excuses, on_failed_step=headlines.keep)
            jobs.append((diagnose(job, rules), headlines))
    worst = min(jobs, key=lambda each: (each[0].is_downstream, _ORDER.index(each[0].outcome)))
    # Made-up logs that are named alike, as `nccl-…`, show the same tool and count as one project.
    project = row.get("project") or row.get("origin") or Path(row["file"]).name.split("-")[0]
    needles = list(map(_squeezed, row["needles"]))
    return _LabelledLog(folder.name, project, needles, row.get("whole_lines", False), *worst)


def _examples(log: _LabelledLog) -> Iterator[_Example]:
    """Yield the job's first choice that has the reason among its candidates, with parsers and not.

    Where a parser gives the answer away, nothing would be learned for tools that have none.
    """
    parsed = (choice for _, choice in log.headlines.choices(log.job.failures[:_SHOWN_FAILURES]))
    outputs = (output for output in log.headlines.outputs if output.lines)
    unparsed = (within_step(Failure(""), output, output.last_number) for output in outputs)
    for choices, hidden in ((parsed, range(0)), (unparsed, PARSER_SLOTS)):
        for choice in choices:
            lines = readable([choice.lines[number] for number in choice.candidates()])
            # A labelled block often includes "exit code 1" and the like, which explain nothing.
            is_reason = [log.has_reason([line]) and not is_wrapper(line.strip()) for line in lines]
            if any(is_reason):
                yield _Example(log.project, _matrix(choice, hidden), is_reason)
                break


def _matrix(choice: Choice, hidden: range) -> csr_matrix:
    rows = [[each % SLOTS for each in row if each not in hidden] for _, row in features(choice)]
    slots = np.fromiter(chain(*rows), np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_matrix((np.ones(len(slots)), slots, starts), shape=(len(rows), SLOTS))


def _fit(examples: list[_Example]) -> bytes:
    """Return the weights that give the reasons the largest share of a softmax over each log."""
    slots_of: dict[str, set[int]] = defaultdict(set)
    for example in examples:
        slots_of[example.project].update(example.features.indices.tolist())
    used = np.flatnonzero(np.bincount(list(chain(*slots_of.values()))) >= _MIN_PROJECTS)
    scale = np.where(used < PARSER_SLOTS.stop, _FACT_SCALE, 1.0)
    matrix = vstack([each.features for each in examples], format="csr")[:, used]
    is_reason = np.concatenate([each.is_reason for each in examples])
    log_of = np.repeat(np.arange(len(examples)), [len(each.is_reason) for each in examples])
    # A project with many logs, which tend to be alike, must not outweigh the others.
    sizes = Counter(each.project for each in examples)
    importance = np.array([sizes[each.project] ** -0.75 for each in examples])
    even, share = is_reason / np.bincount(log_of, is_reason)[log_of], _ALL_LINES_SHARE

    def loss_and_gradient(values: _Floats) -> tuple[float, _Floats]:
        scores = matrix @ (values * scale)
        odds = np.exp(scores)
        total, right = np.bincount(log_of, odds), np.bincount(log_of, odds * is_reason)
        wanted = (1 - share) * odds * is_reason / right[log_of] + share * even
        error = (odds / total[log_of] - wanted) * importance[log_of]
        each_right = np.bincount(log_of, even * scores)
        losses = np.log(total) - (1 - share) * np.log(right) - share * each_right
        loss = importance @ losses + _PENALTY / 2 * (values @ values)
        return loss, (matrix.T @ error) * scale + _PENALTY * values

    start, options = np.zeros(len(used)), {"maxiter": _ITERATIONS}
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    weights = np.zeros(SLOTS, np.int8)
    weights[used] = np.round(fitted * scale / WEIGHT_UNIT).clip(-127, 127)
    return weights.tobytes()


def _evaluate(log: _LabelledLog, rules: RuleBook, weights: bytes) -> tuple[bool, bool, bool]:
    """Return whether the reason is the unranked line, the headline, and in the first excerpts."""
    log.headlines.add_to(log.job, rules.excuses, weights)
    worst = log.job.worst
    if worst is None:
        return False, False, False
    excerpts = (each.shown.excerpt.split("\n")[:15] for each in log.job.failures[:_SHOWN_FAILURES])
    return (
        log.has_reason([worst.unranked.line]),
        log.has_reason([worst.shown.line]),
        log.has_reason(chain([worst.shown.line], *excerpts)),
    )


def _fold(project: str) -> int:
    return zlib.crc32(project.encode()) % _FOLDS


def _squeezed(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    main()
