"""The status tables of SHARK's e2eshark suite, whose jobs stay green when models fail."""

from __future__ import annotations

import re
from dataclasses import replace

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results.model import Results
from triage.readers.results.stream import head_text
from triage.readers.results.tables import (
    check_header,
    name_in_run,
    note_incomplete_rows,
    numbered_lines,
    row_failure,
)

_TITLE = re.compile(r"[# ]*(Status|Time|Summary)\b.{0,40} for run: .{0,200}mode:", re.I)
_TITLE_SETTING = re.compile(r"\b(mode|todtype|backend):\s?([\w.-]{1,100})")
_ARGUMENT = re.compile(r"\b(mode|backend|device)='([\w.-]{1,100})'")
_FOLDER = re.compile(
    r"ci_reports_(?P<mode>\w+)/(?P<backend>[\w-]+)/|(?P<old>onnx|turbine)_reports/"
)
_SUMMARY_PROSE = re.compile(r"#+ |\*\*|\||Namespace\(|Test was run with")
_RULE = re.compile(r"[\s|:+-]*")
_NUMBER = re.compile(r"[\d.]+")
_STAGE = "exit status"
_PASSED = ("pass", "passed")


def recognises(name: str, head: bytes) -> bool:
    is_markdown = name.lower().endswith(".md")
    for line in filter(None, map(str.strip, head_text(head).split("\n"))):
        if _TITLE.match(line) or _is_header(_cells(line)):
            return True
        if not (is_markdown or _SUMMARY_PROSE.match(line)):
            break
    return False


def read(document: Document) -> Results:
    results = Results()
    settings = _settings_of_folder(document.name)
    header: list[str] = []
    holds_statuses = True
    rows = 0
    incomplete: list[int] = []
    for number, line in numbered_lines(document):
        cells = _cells(line)
        if title := _TITLE.match(line.strip()):
            holds_statuses, header = title[1].lower() == "status", []
            settings = dict(_TITLE_SETTING.findall(line))
        elif line.lstrip().startswith("Namespace("):
            settings = dict(_ARGUMENT.findall(line))
        elif _is_header(cells):
            check_header(line, number)
            header = [cell.lower() for cell in cells]
        elif line.startswith("#"):
            header = []
        elif header and holds_statuses and cells and not _RULE.fullmatch(line):
            rows += 1
            before = len(results.failures)
            if not _read_row(header, cells, line.rstrip().endswith("|"), settings, results):
                incomplete.append(number)
            excerpt = f"| {' | '.join(header)} |\n| {' | '.join(cells)} |"
            results.failures[before:] = [
                replace(failure, document=document.name, line_number=number, excerpt=excerpt)
                for failure in results.failures[before:]
            ]
    if holds_statuses and not rows:
        raise InputError("the e2eshark status report lists no tests")
    note_incomplete_rows(results, document, incomplete)
    return results


def _cells(line: str) -> list[str]:
    if "|" not in line:
        return []
    return [
        cell.strip(" \t*`") for cell in line.strip().removeprefix("|").removesuffix("|").split("|")
    ]


def _is_header(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells]
    return names[:1] in (["test"], ["tests"]) and (_STAGE in names or "model-run" in names)


def _settings_of_folder(path: str) -> dict[str, str]:
    folder = _FOLDER.search(path)
    if folder is None:
        return {}
    return {"mode": folder["mode"] or folder["old"], "backend": folder["backend"] or ""}


def _read_row(
    header: list[str], cells: list[str], closed: bool, settings: dict[str, str], results: Results
) -> bool:
    """Record a row's outcome, and say whether it had one."""
    model = cells[0]
    # The last cell of a row that was cut off may be half a word.
    statuses = dict(zip(header[1:], cells[1:], strict=False))
    if not closed and cells[-1].lower() not in (*_PASSED, "notrun", "failed", "mismatch"):
        statuses = dict(zip(header[1:], cells[1:-1], strict=False))
    columns = [_STAGE] if _STAGE in header else header[1:]
    run = [settings.get(name, "") for name in ("mode", "todtype", "backend", "device")]
    test = name_in_run(model, (setting for setting in run if setting != "default"))
    for column in columns:
        status = statuses.get(column)
        if not (status and model):
            return False
        if status.lower() in (*_PASSED, "notrun") or _NUMBER.fullmatch(status):
            continue
        if column != _STAGE:
            phase, problem = column, f"{column} {status}"
        elif status.lower() == "numerics":
            phase, problem = status, f"{status} mismatch"
        else:
            phase, problem = status, f"{status} failed"
        line = f"{model.rpartition('/')[2]}: {problem}"
        results.failures.append(row_failure(test, line, phase, {"model": model, **settings}))
        return True
    if any(statuses[column].lower() in _PASSED for column in columns):
        results.passed.add(test)
    return True
