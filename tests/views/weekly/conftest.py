import pytest

from tests.past import Past


@pytest.fixture
def history(tmp_path):
    """On SQLite alone, for what does not depend on the kind of database."""
    with Past(str(tmp_path / "triage.db")) as built:
        yield built
