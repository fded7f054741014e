"""Reads the CSV files of PyTorch's inductor benchmarks: accuracy, performance and baselines.

A baseline lists each model's expected status. Any of the files may have been saved again by a
spreadsheet, with another delimiter, title rows, notes or totals.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results import tables
from triage.readers.results.model import ExpectedStatus, Results
from triage.readers.results.stream import head_text

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 10
_DTYPE_PATTERN = r"amp(?:_[bf][fp]16)?|b?float(?:16|32|64)|[bf][fp](?:16|32)|int8"
_DTYPE = re.compile(_DTYPE_PATTERN)
_FILE_NAME = re.compile(
    rf"inductor_(?P<suite>\w+?)(?:_(?P<dtype>{_DTYPE_PATTERN}))?_(?P<mode>training|inference)(?![a-z])"
)
_SETTINGS = ("suite", "dtype", "mode")
_NUMBER = re.compile(r"[-+]?\d[\d.,' \u202f]*(?:e[-+]?\d+)?x?", re.I)
_STATUS = re.compile(r"[A-Za-z]\w*")
_RESULT_COLUMNS = {"accuracy", "speedup"}
_BENCHMARK_COLUMNS = {"dev", "batch_size", "graph_breaks"}
_TOTALS = {"total", "sum", "average", "mean", "geomean"}
_NO_VALUE = ("", "n/a", "na", "nan", "inf", "none", "null")


def recognises(name: str, head: bytes) -> bool:
    is_csv = name.lower().endswith((".csv", ".tsv"))
    title_lines = 0
    for line in head_text(head).split("\n"):
        if _parse_header(line):
            return True
        if not _is_filler(line):
            title_lines += 1
            # Text above the header may be a title, which a spreadsheet pads with delimiters.
            # Otherwise this is a log that prints a table.
            may_be_title = is_csv or line.endswith((",,", ";;", "\t\t"))
            if title_lines > _MAX_TITLE_LINES or not may_be_title:
                break
    return False


def read(document: Document) -> Results:
    results = Results()
    delimiter, is_baseline = "", False
    columns: list[str] = []
    incomplete = []
    for number, line in tables.numbered_lines(document):
        if _is_filler(line):
            continue
        if header := _parse_header(line):
            delimiter, columns = header
            if "name" not in columns:
                raise InputError(f"the inductor CSV has no `name` column on line {number}")
            tables.check_header_length(line, number)
            # Only real results have a column for the device or the batch size.
            is_baseline = not {"dev", "batch_size"} & set(columns)
        elif columns:
            cells = _cells(line, delimiter)
            row = dict(zip(columns, cells, strict=False))
            settings = _settings(cells, document.name)
            if _TOTALS & {cell.lower() for cell in cells[:2]}:
                continue
            if is_baseline:
                results.baseline += _expected_statuses(row, settings)
            elif not (status := _status(row, columns)):
                # A single cell is a note under the table, unless it is the start of a cut-off row.
                if sum(map(bool, cells)) > 1 or cells[:1] in (["xpu"], ["cuda"], ["cpu"]):
                    incomplete.append(number)
            elif failure := _read_row(row, status, settings, results):
                excerpt = f"{','.join(columns)}\n{','.join(cells)}"
                results.failures.append(
                    replace(failure, document=document.name, line_number=number, excerpt=excerpt)
                )
    if not columns:
        raise InputError("the inductor CSV has no header row")
    tables.warn_of_incomplete_rows(results, document, incomplete)
    if not (incomplete or is_baseline or results.failures or results.passed):
        results.mark_incomplete(document, "it lists no model that ran")
    return results


def _is_filler(line: str) -> bool:
    """Return whether a line is an empty row, a comment, or Excel's `sep=` line."""
    bare = line.strip(_DELIMITERS + ' "-')
    return not bare or bare.startswith(("#", "sep="))


def _cells(line: str, delimiter: str) -> list[str]:
    # Line by line, so that one stray quote cannot swallow the rows after it.
    rows = csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def _parse_header(line: str) -> tuple[str, list[str]] | None:
    """Return the delimiter and the names of the columns, or None if the line is no header."""
    if "name" not in line.lower() and "dev" not in line.lower():
        return None
    for delimiter in _DELIMITERS:
        columns = [re.sub(r"[ -]", "_", cell.lower()) for cell in _cells(line, delimiter)]
        names = set(filter(None, columns))
        has_results = names & _RESULT_COLUMNS and names & _BENCHMARK_COLUMNS
        # One kind of baseline has a `name` column, and mostly dtypes for the other columns.
        dtypes = sum(bool(_DTYPE.fullmatch(name)) for name in names)
        is_dtype_baseline = dtypes > 0 and 2 * dtypes >= len(names) - 1
        if (has_results and names & {"name", "dev"}) or ("name" in names and is_dtype_baseline):
            return delimiter, columns
    return None


def _settings(cells: list[str], path: str) -> dict[str, str]:
    """Return the suite, dtype and mode of a row, from the name of the file that it belongs to."""
    # A summary of several files has the original file's name at the end of each row.
    sources = [cell for cell in cells if cell.endswith(".csv")] or [path]
    match = _FILE_NAME.search(PurePosixPath(sources[-1]).name[:200])
    return {name: match[name] for name in _SETTINGS if match[name]} if match else {}


def _status(row: dict[str, str], columns: list[str]) -> str | None:
    """Return a status such as "pass" or "fail_accuracy", or None if the row is incomplete."""
    if not row.get("name"):
        return None
    if "accuracy" in columns:
        status = row.get("accuracy", "")
        is_cut_off = status.lower() in ("p", "pa", "pas")
        if status.lower() in _NO_VALUE or is_cut_off:
            return None
        return status if _STATUS.match(status) or status.strip("0.,") == "" else None
    speedup = row.get("speedup", "")
    if _NUMBER.fullmatch(speedup):
        # The benchmark writes a speed-up of zero for a model that did not run.
        return "pass" if re.search("[1-9]", speedup.lower().partition("e")[0]) else "fail_to_run"
    return speedup if _STATUS.fullmatch(speedup) and speedup.lower() not in _NO_VALUE else None


def _read_row(
    row: dict[str, str], status: str, settings: dict[str, str], results: Results
) -> Failure | None:
    """Return the row's failure, or else add its test to `results.passed` unless it was skipped."""
    model = row["name"]
    scenario = "accuracy" if "accuracy" in row else "performance"
    labels = [*settings.values(), row.get("tag", ""), "" if scenario == "accuracy" else scenario]
    test = tables.name_with_settings(model, labels)
    if not status.lower().startswith("pass"):
        details = {"model": model, **settings, "scenario": scenario}
        return tables.row_failure(test, f"{model}: {status}", status, details)
    if "skip" not in status.lower():
        results.passed.add(test)
    return None


def _expected_statuses(row: dict[str, str], settings: dict[str, str]) -> Iterator[ExpectedStatus]:
    """Read a baseline's row, which has either one `accuracy` column or a column for each dtype."""
    settings = {**settings, "scenario": "accuracy"}
    for column, status in row.items():
        is_status = bool(_STATUS.match(status)) and status.lower() not in _NO_VALUE
        fails = is_status and not status.lower().startswith("pass")
        if column == "accuracy":
            yield ExpectedStatus(row.get("name", ""), settings, fails)
        elif _DTYPE.fullmatch(column):
            yield ExpectedStatus(row.get("name", ""), {**settings, "dtype": column}, fails)
