"""The CSV files of PyTorch's inductor benchmarks: accuracy, performance and their baselines."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results.model import Expectation, Results
from triage.readers.results.stream import head_text
from triage.readers.results.tables import (
    check_header,
    name_in_run,
    note_incomplete_rows,
    numbered_lines,
    row_failure,
)

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 10
_DTYPE = r"amp(?:_[bf][fp]16)?|b?float(?:16|32|64)|[bf][fp](?:16|32)|int8"
_IS_DTYPE = re.compile(_DTYPE)
_FILE_NAME = re.compile(
    rf"inductor_(?P<suite>\w+?)(?:_(?P<dtype>{_DTYPE}))?_(?P<mode>training|inference)(?![a-z])"
)
_SETTINGS = ("suite", "dtype", "mode")
_NUMBER = re.compile(r"[-+]?\d[\d.,' \u202f]*(?:e[-+]?\d+)?x?", re.I)
_STATUS = re.compile(r"[A-Za-z]\w*")
_TOTALS = {"total", "sum", "average", "mean", "geomean"}
_NO_VALUE = ("", "n/a", "na", "nan", "inf", "none", "null")


@dataclass(frozen=True, slots=True)
class _Header:
    delimiter: str
    columns: list[str]

    @property
    def is_baseline(self) -> bool:
        """Results say on which device, or with what batch size, they were measured."""
        return not {"dev", "batch_size"} & set(self.columns)


def recognises(name: str, head: bytes) -> bool:
    is_sheet = name.lower().endswith((".csv", ".tsv"))
    titles = 0
    for line in head_text(head).split("\n"):
        if _header(line):
            return True
        if not _is_filler(line):
            titles += 1
            # A spreadsheet pads a title to the table's width; a log that prints a table does not.
            if titles > _MAX_TITLE_LINES or not (is_sheet or line.endswith((",,", ";;", "\t\t"))):
                break
    return False


def read(document: Document) -> Results:
    results = Results()
    header = None
    incomplete = []
    for number, line in numbered_lines(document):
        if _is_filler(line):
            continue
        if repeated := _header(line):
            if "name" not in repeated.columns:
                raise InputError(f"the inductor CSV has no `name` column on line {number}")
            check_header(line, number)
            header = repeated
        elif header:
            cells = _cells(line, header.delimiter)
            row = dict(zip(header.columns, cells, strict=False))
            run = _run(cells, document.name)
            if _TOTALS & {cell.lower() for cell in cells[:2]}:
                continue
            if header.is_baseline:
                results.baseline += _expectations(row, run)
            elif not _status(row, header):
                # Anything with a single cell is a note under the table.
                if sum(map(bool, cells)) > 1 or cells[:1] in (["xpu"], ["cuda"], ["cpu"]):
                    incomplete.append(number)
            elif failure := _read_row(row, header, run, results):
                excerpt = f"{','.join(header.columns)}\n{','.join(cells)}"
                results.failures.append(
                    replace(failure, document=document.name, line_number=number, excerpt=excerpt)
                )
    if header is None:
        raise InputError("the inductor CSV has no header row")
    note_incomplete_rows(results, document, incomplete)
    if not (incomplete or header.is_baseline or results.failures or results.passed):
        results.note_gap(document, "it lists no model that ran")
    return results


def _is_filler(line: str) -> bool:
    bare = line.strip(_DELIMITERS + ' "-')
    return not bare or bare.startswith(("#", "sep="))


def _cells(line: str, delimiter: str) -> list[str]:
    # Line by line, so that one stray quote cannot swallow the rows after it.
    rows = csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def _header(line: str) -> _Header | None:
    if "name" not in line.lower() and "dev" not in line.lower():
        return None
    for delimiter in _DELIMITERS:
        columns = [re.sub(r"[ -]", "_", cell.lower()) for cell in _cells(line, delimiter)]
        names = set(filter(None, columns))
        measured = names & {"accuracy", "speedup"} and names & {"dev", "batch_size", "graph_breaks"}
        dtypes = sum(bool(_IS_DTYPE.fullmatch(name)) for name in names)
        by_dtype = dtypes > 0 and 2 * dtypes >= len(names) - 1
        if (measured and names & {"name", "dev"}) or ("name" in names and by_dtype):
            return _Header(delimiter, columns)
    return None


def _run(cells: list[str], path: str) -> dict[str, str]:
    """A summary has the name of each row's own file appended to that row."""
    sources = [cell for cell in cells if cell.endswith(".csv")] or [path]
    named = _FILE_NAME.search(PurePosixPath(sources[-1]).name[:200])
    return {name: named[name] for name in _SETTINGS if named[name]} if named else {}


def _status(row: dict[str, str], header: _Header) -> str | None:
    if not row.get("name"):
        return None
    if "accuracy" in header.columns:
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
    row: dict[str, str], header: _Header, run: dict[str, str], results: Results
) -> Failure | None:
    model, status = row["name"], _status(row, header) or ""
    scenario = "accuracy" if "accuracy" in header.columns else "performance"
    settings = [*run.values(), row.get("tag", ""), "" if scenario == "accuracy" else scenario]
    test = name_in_run(model, settings)
    if not _is_pass(status):
        facts = {"model": model, **run, "scenario": scenario}
        return row_failure(test, f"{model}: {status}", status, facts)
    if "skip" not in status.lower():
        results.passed.add(test)
    return None


def _is_pass(status: str) -> bool:
    return status.lower().startswith("pass")


def _expectations(row: dict[str, str], run: dict[str, str]) -> list[Expectation]:
    return [
        Expectation(
            row.get("name", ""),
            {**run, "scenario": "accuracy"} | ({} if column == "accuracy" else {"dtype": column}),
            fails=status.lower() not in _NO_VALUE
            and bool(_STATUS.match(status))
            and not _is_pass(status),
        )
        for column, status in row.items()
        if column == "accuracy" or _IS_DTYPE.fullmatch(column)
    ]
