"""Which changed files are related to a failure."""

import pytest

from triage.blame.relevance import ChangedFiles, RelatedChange
from triage.core.context import ANY_FILE
from triage.core.failure import Failure, Frame

WORK = "/home/runner/work/app/app"
SITE = "/opt/venv/lib/python3.11/site-packages"


def raised_in(*files, test=None, line="Error"):
    return Failure(line, test=test, frames=tuple(Frame(file, "f", 7) for file in files))


def how(failure, file):
    return next((each.how for each in ChangedFiles((file,)).related_to(failure)), None)


@pytest.mark.parametrize(
    ("frame", "file"),
    [
        ("models/attention.py", "models/attention.py"),
        ("./utils.py", "utils.py"),
        ("models/utils.py", "backend/models/utils.py"),
        ("../../src/ops/add.cc", "src/ops/add.cc"),
        (f"{WORK}/utils.py", "utils.py"),
        (f"{WORK}/checkout/models/attention.py", "models/attention.py"),
        (r"D:\a\app\app\models\__init__.py", "models/__init__.py"),
        ("/app/utils.py", "utils.py"),
        ("/builds/acme/app/src/utils.py", "src/utils.py"),
        (f"{SITE}/acme/utils.py", "src/acme/utils.py"),
        (f"{WORK}/.nox/test/lib/python3.11/site-packages/acme/ops.py", "acme/ops.py"),
        (f"file://{WORK}/src/index.js", "src/index.js"),
        ("org.acme.Server$Handler", "server/src/main/java/org/acme/Server.java"),
        ("org.acme.UtilsKt", "src/main/kotlin/org/acme/Utils.kt"),
        ("queue_test.go", "internal/queue/queue_test.go"),
    ],
)
def test_a_frame_is_the_changed_file(frame, file):
    assert ChangedFiles((file,)).related_to(raised_in(frame)) == (RelatedChange(file, "stack", 7),)


@pytest.mark.parametrize(
    ("frame", "file"),
    [
        ("models/utils.py", "utils.py"),
        ("models/utils.py", "data/utils.py"),
        ("utils.py", "data/utils.py"),
        ("tests/conftest.py", "plugin/tests/conftest.py"),
        ("models/attention.py", "models/attention.md"),
        (f"{WORK}/models/__init__.py", "__init__.py"),
        (f"{WORK}/models/attention.py", "attention.py"),
        ("/builds/acme/app/models/utils.py", "utils.py"),
        (f"{SITE}/transformers/models/attention.py", "models/attention.py"),
        (f"{SITE}/torch/utils.py", "acme/torch/utils.py"),
        (f"{SITE}/six.py", "six.py"),
        ("/usr/lib/python3.11/json/decoder.py", "json/decoder.py"),
        (f"{WORK}/node_modules/express/lib/router.js", "lib/router.js"),
        ("/root/go/pkg/mod/example.com/x@v1.0.0/queue/queue.go", "queue/queue.go"),
        ("/rustc/0a1b/library/core/src/option.rs", "src/option.rs"),
        ("org.other.Server", "src/main/java/org/acme/Server.java"),
    ],
)
def test_a_like_name_is_not_enough(frame, file):
    assert how(raised_in(frame), file) is None


@pytest.mark.parametrize(
    ("failure", "place"),
    [
        (Failure("error", details={"location": f"{WORK}/src/add.cc:12:3"}), "src/add.cc:12"),
        (Failure("error", details={"location": r"D:\a\app\app\src\add.cc(12,3)"}), "src/add.cc:12"),
        (Failure("would reformat", details={"location": "src/add.cc"}), "src/add.cc"),
        (Failure("error", errors=("src/add.cc:40:1: required from here",)), "src/add.cc:40"),
    ],
)
def test_a_compiler_message_names_the_file(failure, place):
    assert ChangedFiles(("src/add.cc",)).innermost_in_stack(failure).place == place


@pytest.mark.parametrize(
    ("test", "file", "expected"),
    [
        ("tests/test_io.py::test_load[a.b]", "tests/test_io.py", "test"),
        ("tests.test_io.TestIO.test_load", "tests/test_io.py", "test"),
        ("org.acme.TestServer.testStart", "src/test/java/org/acme/TestServer.java", "test"),
        ("src/cart.test.ts > cart > adds", "src/cart.test.ts", "test"),
        ("parser::tests::empty", "src/parser.rs", "test"),
        ("tests/test_io.py::test_load", "acme/io.py", "module"),
        ("tests/test_io.py::test_load", "acme/io/__init__.py", "module"),
        ("tests.test_data_loader.test_load", "acme/data_loader.py", "module"),
        ("org.acme.ServerTest.starts", "src/main/java/org/acme/Server.java", "module"),
        ("src/cart.test.ts > cart > adds", "src/cart.ts", "module"),
        ("RingBufferTest.Wraps", "src/ring_buffer.cc", "module"),
        ("tests/test_utils.py::test_a", "src/acme/utils.py", "module"),
        ("tests/data/test_utils.py::test_a", "acme/data/utils.py", "module"),
        ("tests/data/test_utils.py::test_a", "acme/models/utils.py", None),
        ("tests/test_utils.py::test_a", "acme/models/utils.py", None),
        ("tests/test_io.py::test_load", "docs/io.md", None),
        ("tests/test_io.py::test_load", "web/io.js", None),
        ("tests/test_io.py::test_load", "docs/test_io.py", None),
        ("tests.test_io.test_load", ".github/workflows/tests.yml", None),
        ("models.test_io.test_load", "app/models.py", None),
    ],
)
def test_the_name_of_a_test_gives_its_file_and_module(test, file, expected):
    assert how(raised_in(test=test), file) == expected


def test_a_go_test_is_named_for_the_file_beside_it():
    failure = Failure("got 1", test="TestPop", details={"location": "queue_test.go:12"})
    assert how(failure, "internal/queue/queue.go") == "module"


@pytest.mark.parametrize(
    ("frame", "file", "expected"),
    [
        (f"{SITE}/torch/nn/linear.py", "requirements.txt", "pin"),
        (f"{SITE}/torch/nn/linear.py", ".ci/docker/ci_commit_pins/pytorch.txt", "pin"),
        (f"{SITE}/onnxruntime/capi.py", "requirements/ci/requirements-ort-nightly.txt", "pin"),
        (f"{WORK}/node_modules/@acme/ui/index.js", "package-lock.json", "pin"),
        ("/root/go/pkg/mod/example.com/x@v1.0.0/x.go", "go.mod", "pin"),
        ("/root/.cargo/registry/src/index-1/serde-1.0.1/src/de.rs", "Cargo.lock", "pin"),
        (f"{SITE}/torch/nn/linear.py", "requirements/ci/requirements-ort-nightly.txt", None),
        (f"{SITE}/torch/nn/linear.py", "docs/requirements.txt", None),
        (f"{SITE}/torch/nn/linear.py", "package.json", None),
        (f"{SITE}/torch/testing/_comparison.py", "requirements.txt", None),
        ("models/attention.py", "requirements.txt", None),
    ],
)
def test_pins_count_only_for_the_package_that_raised(frame, file, expected):
    assert how(raised_in("run.py", frame), file) == expected


def test_a_missing_module_is_related_to_the_requirements():
    failure = raised_in("run.py", line="ModuleNotFoundError: No module named 'yaml'")
    assert how(failure, "pyproject.toml") == "pin"


def test_the_closest_relation_comes_first_and_each_file_once():
    failure = raised_in("tests/test_io.py", "acme/disk.py", test="tests/test_io.py::test_load")
    files = ChangedFiles(("README.md", "acme/io.py", "tests/test_io.py", "acme/disk.py", ANY_FILE))
    places = [each.place for each in files.related_to(failure)]
    assert places == ["acme/disk.py:7", "tests/test_io.py:7", "acme/io.py"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (("README.md", "docs/guide.rst", "docs/img/a.png", "LICENSE"), True),
        ((), False),
        (("README.md", ANY_FILE), False),
        (("README.md", "docs/conf.py"), False),
        (("requirements.txt",), False),
        (("tests/snapshots/comment.md",), False),
    ],
)
def test_only_documentation(files, expected):
    assert ChangedFiles(files).is_only_documentation is expected
