"""How the formats' patterns find their lines."""

import pytest

from tests.readers.log.formats.helpers import SAMPLES
from tests.support import failed_step


def found(output):
    failures = failed_step(output).failures
    return [(f.failure.test, f.failure.line, f.signature.fingerprint) for f in failures]


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.stem)
def test_output_copied_from_a_page_reads_the_same(path):
    output = path.read_text(encoding="utf-8")
    assert found(output.replace("\n", "  \n").replace(": ", ":\u00a0")) == found(output)


def test_a_nested_java_class_is_read_as_an_exception():
    job = failed_step("acme.Graph$CycleException: a -> a\n\tat acme.Graph.sort(Graph.java:9)")
    assert [frame.line for frame in job.worst.failure.frames] == [9]
