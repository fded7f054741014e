"""The first cases of the fuzzer, which `python -m benchmarks.fuzz` runs for longer."""

from random import Random

import pytest

from benchmarks.fuzz import TARGETS, Fuzzer, find_fault


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_classified_or_refused(target, tmp_path):
    fuzzer = Fuzzer(tmp_path, [])
    cases = {seed: fuzzer.case(target, Random(seed)) for seed in range(60)}
    faults = {seed: find_fault(fuzzer, target, data) for seed, data in cases.items()}
    assert {seed: fault for seed, fault in faults.items() if fault} == {}
