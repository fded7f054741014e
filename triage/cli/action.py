"""The program that action.yml runs for `mode: paths`: `triage classify` for a workflow's step.

It takes its inputs from environment variables, and writes the step's summary and `verdict` output.
"""

import glob
import os
import sys
from pathlib import Path

from classifiers.verdict import WORST_FIRST
from triage.analysis import pipeline
from triage.analysis.results import Classification, Refusal
from triage.cli.load import load_classifier
from triage.cli.output import CommandError, exit_status, worst_outcome
from triage.cli.workflow_step import annotate, append_to
from triage.core.failure import InputError
from triage.render.markdown import render_markdown


def main() -> int:
    fail_on = os.environ["TRIAGE_FAIL_ON"].strip()
    try:
        if fail_on and fail_on not in WORST_FIRST:
            raise CommandError(f"fail-on is {fail_on!r}; give one of {', '.join(WORST_FIRST)}")
        classification = _classify(os.environ["TRIAGE_PATHS"], os.environ["TRIAGE_RULES"])
    except (CommandError, InputError) as error:
        annotate("error", str(error))
        return 2
    verdict = worst_outcome(classification) or "passed"
    # Workflows act on the verdict, and a file that was not read could hold a real failure.
    if classification.refusals and verdict != "real":
        verdict = "unknown"
    append_to("GITHUB_STEP_SUMMARY", render_markdown(classification))
    append_to("GITHUB_OUTPUT", f"verdict={verdict}")
    for refusal in classification.refusals:
        annotate("error" if fail_on else "warning", f"{refusal.source}: {refusal.message}")
    print(f"Verdict: {verdict}. The job's summary says why.")
    return exit_status(classification, fail_on) if fail_on else 0


def _classify(paths: str, rules: str) -> Classification:
    rule_files, missing = _expand(rules)
    if missing:
        raise CommandError(f"rules: nothing matches {missing[0]}")
    found, missing = _expand(paths)
    if not (found or missing):
        raise CommandError("paths is empty; name at least one log, result file or folder")
    # The pipeline would take a file named "-" for standard input.
    names = ["./-" if each == Path("-") else str(each) for each in found]
    classification = pipeline.classify(names, load_classifier(rule_files))
    classification.refusals += [Refusal(each, "nothing matches this path") for each in missing]
    return classification


def _expand(lines: str) -> tuple[list[Path], list[str]]:
    """Return the paths that the lines match as globs, and the lines that match nothing."""
    found: dict[Path, None] = {}
    missing = []
    for line in filter(None, map(str.strip, lines.splitlines())):
        # The exact name of a file is not a glob, even if it has [ or * in it.
        is_exact = os.path.lexists(line)
        # Path.glob refuses absolute patterns.
        matches = [line] if is_exact else sorted(glob.glob(line, recursive=True))  # noqa: PTH207
        found |= dict.fromkeys(map(Path, matches))
        if not matches:
            missing.append(line)
    # A folder is read whole, so drop the paths inside one: they would be read twice.
    return [each for each in found if not found.keys() & set(each.parents)], missing


if __name__ == "__main__":
    sys.exit(main())
