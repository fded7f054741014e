"""The last step of action.yml: `triage classify`, with its input and output as Actions has them."""

from __future__ import annotations

import glob
import os
import sys
from pathlib import Path

from triage.analysis import pipeline
from triage.analysis.results import Classification, Refusal
from triage.cli import options
from triage.cli.output import CommandError
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.render.markdown import render_markdown


def main() -> int:
    fail_on = os.environ["TRIAGE_FAIL_ON"].strip()
    try:
        if fail_on and fail_on not in options.VERDICTS:
            raise CommandError(f"fail-on is {fail_on!r}; give one of {', '.join(options.VERDICTS)}")
        triage = _classify(os.environ["TRIAGE_PATHS"], os.environ["TRIAGE_RULES"])
    except (CommandError, InputError) as error:
        _annotate("error", str(error))
        return 2
    verdict = _verdict(triage)
    _append("GITHUB_STEP_SUMMARY", render_markdown(triage))
    _append("GITHUB_OUTPUT", f"verdict={verdict}")
    for refusal in triage.refusals:
        _annotate("error" if fail_on else "warning", f"{refusal.source}: {refusal.message}")
    print(f"Verdict: {verdict}. The job's summary says why.")
    return options.exit_status(triage, fail_on) if fail_on else 0


def _classify(paths: str, rules: str) -> Classification:
    rule_files, missing = _expand(rules)
    if missing:
        raise CommandError(f"rules: nothing matches {missing[0]}")
    found, missing = _expand(paths)
    if not (found or missing):
        raise CommandError("paths is empty; name at least one log, result file or folder")
    # To classify, a bare dash is standard input.
    names = ["./-" if each == Path("-") else str(each) for each in found]
    triage = pipeline.classify(names, options.load_classifier(rule_files))
    triage.refusals += [Refusal(pattern, "nothing matches this path") for pattern in missing]
    return triage


def _expand(lines: str) -> tuple[list[Path], list[str]]:
    """What the lines match, and those that match nothing. A file's exact name is never a glob."""
    found: dict[Path, None] = {}
    missing = []
    for line in filter(None, map(str.strip, lines.splitlines())):
        is_exact = os.path.lexists(line)
        # Path.glob refuses absolute patterns.
        matches = [line] if is_exact else sorted(glob.glob(line, recursive=True))  # noqa: PTH207
        found |= dict.fromkeys(map(Path, matches))
        missing += [] if matches else [line]
    # A folder is read whole, so what it holds would count twice.
    return [each for each in found if not found.keys() & set(each.parents)], missing


def _verdict(triage: Classification) -> str:
    """Workflows act on it, so neither a model's guess nor a file that was not read may excuse."""
    verdicts = (judged.verdict for job in triage.jobs for judged in job.failures)
    outcomes = {"real" if each.basis == "model" else each.outcome for each in verdicts}
    outcomes |= {"unknown"} if triage.refusals else set()
    return next((each for each in options.VERDICTS if each in outcomes), "passed")


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{text}\n")


def _annotate(level: str, message: str) -> None:
    """On one line, so that a file's name cannot begin a workflow command of its own."""
    print(f"::{level} title=ci-triage::{safe_line(message, 2000).replace('%', '%25')}")


if __name__ == "__main__":
    sys.exit(main())
