"""Reads the Markdown status tables of SHARK's e2eshark suite, whose jobs pass even if models fail.

A table has either a column for each stage, or an "Exit Status" column that names the failed stage.
"""

import re
from dataclasses import replace
from typing import Literal

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results import tables
from triage.readers.results.model import Results
from triage.readers.results.stream import head_text

_TITLE = re.compile(r"[# ]*(Status|Time|Summary)\b.{0,40} for run: .{0,200}mode:", re.I)
_TITLE_SETTING = re.compile(r"\b(mode|todtype|backend):\s?([\w.-]{1,100})")
_ARGUMENT = re.compile(r"\b(mode|backend|device)='([\w.-]{1,100})'")
_FOLDER = re.compile(
    r"ci_reports_(?P<mode>\w+)/(?P<backend>[\w-]+)/|(?P<old>onnx|turbine)_reports/"
)
_LINE_ABOVE_TABLE = re.compile(r"#+ |\*\*|\||Namespace\(|Test was run with")
_SEPARATOR_ROW = re.compile(r"[\s|:+-]*")
_NUMBER = re.compile(r"[\d.]+")
_EXIT_STATUS = "exit status"
_PASSED = ("pass", "passed")


def recognises(name: str, head: bytes) -> bool:
    is_markdown = name.lower().endswith(".md")
    for line in filter(None, map(str.strip, head_text(head).split("\n"))):
        if _TITLE.match(line) or _is_header(_cells(line)):
            return True
        if not (is_markdown or _LINE_ABOVE_TABLE.match(line)):
            break
    return False


def read(document: Document) -> Results:
    results = Results()
    settings = {}
    if folder := _FOLDER.search(document.name):
        settings = {"mode": folder["mode"] or folder["old"], "backend": folder["backend"] or ""}
    header: list[str] = []
    holds_statuses = True  # Tables of timings have the same columns, under another title.
    rows = 0
    incomplete: list[int] = []
    for number, line in tables.numbered_lines(document):
        cells = _cells(line)
        if title := _TITLE.match(line.strip()):
            holds_statuses, header = title[1].lower() == "status", []
            settings = dict(_TITLE_SETTING.findall(line))
        elif line.lstrip().startswith("Namespace("):
            settings = dict(_ARGUMENT.findall(line))
        elif _is_header(cells):
            tables.check_header_length(line, number)
            header = [cell.lower() for cell in cells]
        elif line.startswith("#"):
            header = []
        elif header and holds_statuses and cells and not _SEPARATOR_ROW.fullmatch(line):
            rows += 1
            model = cells[0]
            test = _test_name(model, settings)
            match _row_status(header, cells, is_cut_off=not line.rstrip().endswith("|")):
                case "incomplete":
                    incomplete.append(number)
                case "passed":
                    results.passed.add(test)
                case (stage, problem):
                    summary = f"{model.rpartition('/')[2]}: {problem}"
                    failure = tables.row_failure(test, summary, stage, {"model": model, **settings})
                    quote = f"| {' | '.join(header)} |\n| {' | '.join(cells)} |"
                    results.failures.append(
                        replace(failure, document=document.name, line_number=number, excerpt=quote)
                    )
    if holds_statuses and not rows:
        raise InputError("the e2eshark status report lists no tests")
    tables.warn_of_incomplete_rows(results, document, incomplete)
    return results


def _cells(line: str) -> list[str]:
    row = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip(" \t*`") for cell in row.split("|")] if "|" in line else []


def _is_header(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells]
    return names[:1] in (["test"], ["tests"]) and (_EXIT_STATUS in names or "model-run" in names)


def _test_name(model: str, settings: dict[str, str]) -> str:
    values = (settings.get(name, "") for name in ("mode", "todtype", "backend", "device"))
    return tables.name_with_settings(model, (value for value in values if value != "default"))


def _row_status(
    header: list[str], cells: list[str], is_cut_off: bool
) -> Literal["passed", "not run", "incomplete"] | tuple[str, str]:
    """Return the row's status. For a failed row, that is the stage and a description."""
    values = cells[1:]
    if is_cut_off and cells[-1].lower() not in (*_PASSED, "notrun", "failed", "mismatch"):
        values = cells[1:-1]  # The last cell may be half a word.
    statuses = dict(zip(header[1:], values, strict=False))
    columns = [_EXIT_STATUS] if _EXIT_STATUS in header else header[1:]
    for column in columns:
        status = statuses.get(column)
        if not (status and cells[0]):
            return "incomplete"
        if status.lower() in (*_PASSED, "notrun") or _NUMBER.fullmatch(status):
            continue
        if column != _EXIT_STATUS:
            return column, f"{column} {status}"
        return status, f"{status} mismatch" if status.lower() == "numerics" else f"{status} failed"
    return "passed" if any(statuses[each].lower() in _PASSED for each in columns) else "not run"
