import itertools

import pytest

from tests.support import OOM
from triage.core.failure import Failure, Frame
from triage.fingerprint.cluster import Clusters
from triage.fingerprint.frames import identifying_frames
from triage.fingerprint.match import match
from triage.fingerprint.signature import signature_of

NO_ATTRIBUTE = "AttributeError: 'NoneType' object has no attribute 'shape'"


def signature(line, *functions, test=None, root="/srv", kind="test", **details):
    error_type, _, message = line.partition(": ")
    frames = tuple(Frame(f"{root}/app/model.py", name, 7) for name in functions)
    return signature_of(
        Failure(line, kind, test, error_type, message, frames=frames, details=details)
    )


SAME = {
    "another machine": (
        signature("ValueError: bad size 3", "run", "load"),
        signature("ValueError: bad size 512", "run", "load", root="C:\\a"),
    ),
    "another test reaches the bug": (
        signature(NO_ATTRIBUTE, "run", "load", test="t.py::test_a"),
        signature(f"{NO_ATTRIBUTE}. Did you mean: 'x'?", "run", "load", test="t.py::test_b"),
    ),
    "another parameter": (
        signature("AssertionError: assert 1 == 2", test="t.py::test_a[x]"),
        signature("AssertionError: assert 3 == 4", test="t.py::test_a[y]"),
    ),
    "another dtype": (
        signature("AssertionError: Scalars are not close!", test="t.py::test_log_cpu_float16"),
        signature("AssertionError: Scalars are not close!", test="t.py::test_log_cpu_float32"),
    ),
    "a specific message anywhere": (
        signature("ValueError: the tokenizer's vocabulary is larger than the model's", "a"),
        signature("ValueError: the tokenizer's vocabulary is larger than the model's", "b"),
    ),
    "a report with no stack": (
        signature("KeyError: 'weights'", "load", test="t.py::test_a"),
        signature("KeyError: 'weights'", test="t.py::test_a"),
    ),
}
DIFFERENT = {
    "one frame raises two errors": (
        signature(OOM.replace("torch.OutOfMemory", "Runtime"), "linear", test="t.py::test_a"),
        signature("RuntimeError: mat1 and mat2 shapes differ", "linear", test="t.py::test_a"),
    ),
    "a stock message by two ways": (
        signature(NO_ATTRIBUTE, "encode", "load"),
        signature(NO_ATTRIBUTE, "decode", "load"),
    ),
    "a stock assertion in two tests": (
        signature("AssertionError: Tensor-likes are not close!", test="t.py::test_log"),
        signature("AssertionError: Tensor-likes are not close!", test="t.py::test_sinh"),
    ),
    "two operators": (
        signature("OrtAbortedError: ", "run", kind="crash", op="Cosh"),
        signature("OrtAbortedError: ", "run", kind="crash", op="Mod"),
    ),
    "two missing attributes": (
        signature(NO_ATTRIBUTE, "load", test="t.py::test_a"),
        signature(NO_ATTRIBUTE.replace("shape", "shapes"), "load", test="t.py::test_a"),
    ),
    "the runtime's wording by two ways": (
        signature("ValueError: not enough values to unpack (expected 2, got 1)", "encode"),
        signature("ValueError: not enough values to unpack (expected 2, got 1)", "decode"),
    ),
    "two types": (signature("KeyError: 'a'", "load"), signature("ValueError: 'a'", "load")),
}


def clusters_of(signatures):
    clusters = Clusters()
    for each in signatures:
        clusters.add(each)
    return [clusters.id_of(each) for each in signatures]


@pytest.mark.parametrize("pair", SAME.values(), ids=SAME)
def test_two_occurrences_of_one_failure_share_a_cluster(pair):
    assert len(set(clusters_of(pair))) == 1


@pytest.mark.parametrize("pair", DIFFERENT.values(), ids=DIFFERENT)
def test_different_failures_get_different_clusters(pair):
    assert len(set(clusters_of(pair))) == 2


def test_matching_is_symmetric_and_within_reach_of_the_index():
    every = [each for pair in (SAME | DIFFERENT).values() for each in pair]
    for one, other in itertools.combinations(every, 2):
        assert match(one, other) == match(other, one)
        if match(one, other) not in (None, "fingerprint"):
            assert set(one.index_keys()) & set(other.index_keys())


@pytest.mark.parametrize(
    "line", ["Process completed with exit code 1.", "The operation was canceled.", "FAILED"]
)
def test_a_generic_line_joins_nothing(line):
    assert clusters_of([signature_of(Failure(line))] * 2) == [None, None]


def test_a_merge_keeps_the_older_id():
    older = signature("KeyError: 'weights'", "load", test="t.py::test_a")
    younger = signature("KeyError: 'weights'", test="t.py::test_b")
    bridge = signature("KeyError: 'weights'", "load", test="t.py::test_b")
    first, second = clusters_of([older, younger])
    assert first != second
    assert clusters_of([older, younger, bridge]) == [first] * 3


def test_harness_frames_are_left_out():
    frames = (
        Frame("/v/site-packages/_pytest/python.py", "pytest_pyfunc_call"),
        Frame("tests/test_io.py", "test_load"),
        Frame("app/io/__init__.py", "load"),
        Frame("/v/site-packages/torch/nn/modules/module.py", "_call_impl"),
        Frame("app/model.py", "forward"),
    )
    assert identifying_frames(frames) == ("model:forward", "io:load")


def test_a_stripped_native_stack_keeps_its_library():
    stack = [("python3.11", "PyEval_EvalCode"), *[("/v/libort.so.1", "??")] * 3]
    stack += [("/lib/libc.so.6", "abort"), ("/lib/libc.so.6", "??")]
    frames = tuple(Frame(file, name, native=True) for file, name in stack)
    assert identifying_frames(frames) == ("libort:??",)
