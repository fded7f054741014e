"""Builds inputs for open_source, and reads back the jobs that it finds."""

import io
import zipfile

import pytest

from triage.core.failure import InputError
from triage.inputs import open_source

STAMP = b"2026-01-02T03:04:05.1234567Z "
RUNNER_VERSION = b"Current runner version: '2.330.0'"
LOG = b"collecting\nValueError: no such column\n"
JUNIT = (
    b'<?xml version="1.0"?><testsuite name="s" tests="1" failures="1">'
    b'<testcase classname="c" name="t"><failure message="no"/></testcase></testsuite>'
)


def stamped(*lines):
    return b"".join(STAMP + line + b"\n" for line in lines)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def as_file(directory, data, name="input"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def as_folder(directory, files):
    (directory / "folder").mkdir()
    for name, data in files.items():
        as_file(directory / "folder", data, name)
    return directory / "folder"


def as_zip(directory, files):
    return as_file(directory, zipped(files))


either_container = pytest.mark.parametrize("pack", [as_folder, as_zip])


def content(document):
    return b"".join(document.chunks())


def logs(path):
    with open_source(str(path)) as jobs:
        return [(job.name, content(job.log)) for job in jobs]


def artifacts_by_log(path):
    """For each job, the name of its log and those of its artifacts."""
    with open_source(str(path)) as jobs:
        return {
            job.log and job.log.name: sorted(file.name for file in job.artifacts) for job in jobs
        }


def warnings(path):
    with open_source(str(path)) as jobs:
        return [warning for job in jobs for warning in job.warnings]


def refusal(path):
    with pytest.raises(InputError) as caught, open_source(str(path)):
        pass
    return str(caught.value)
