import pytest

from triage.core.document import Document
from triage.readers.results import read_results


@pytest.fixture(scope="session")
def document():
    def make(content, name="input", chunk=1 << 20):
        data = content.encode() if isinstance(content, str) else content
        return Document(name, lambda: (data[at : at + chunk] for at in range(0, len(data), chunk)))

    return make


@pytest.fixture(scope="session")
def read(document):
    return lambda *args, **options: read_results([document(*args, **options)])
