"""Valid inputs for benchmarks/fuzz.py, and functions that damage them, given a seeded Random."""

import gzip
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

ROOT = Path(__file__).parent.parent
STAMP = b"2026-01-02T03:04:05.1234567Z "
MAX_BYTES = 300_000

RESULTS = [
    b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n'
    b'<testsuite name="pytest" tests="3" failures="1">\n'
    b'<property name="go.version" value="1.24"/>\n'
    b'<testcase classname="tests.test_a.TestB" name="test_c[1]" file="tests/test_a.py">\n'
    b'<failure message="KeyError: &apos;w&apos;">tests/test_a.py:7: in test_c\n    run()\n'
    b"E   KeyError: &#39;w&#x27;</failure><system-out><![CDATA[a < b]]></system-out></testcase>\n"
    b'<testcase classname="a.B" name="c"><flakyFailure type="x">\n<stackTrace>a.BadException: no\n'
    b"\tat a.B.c(B.java:9)</stackTrace></flakyFailure></testcase>\n"
    b'<testcase name="TestA/b" status="notrun"><skipped message="xfail"/></testcase>\n'
    b"<!-- end --><error>a.cc:3: Failure\nno</error></testsuite></testsuites>\n",
    b"### Summary\n\nONNX Runtime raises `no` when executing test `ops_test.T.test_opinfo__abs_cpu_"
    b"int8`, `sample 3`\n\n### Full error stack\n\n```\n[ONNXRuntimeError] : 2 : INVALID_ARGUMENT"
    b' : while running Pad node.\n  File "ops.py", line 12, in run\n```\n\n### The ONNX model text'
    b"\n\n```\nmain_graph (int8 x) => (int8 y)\n{\n   y = Abs (x)\n}\n```\n\n### Environment\n\n"
    b"onnx==1.17.0\n",
    b"Status report for run: a using mode:onnx backend:rocm\n\n| tests | model-run | inference |\n"
    b"|:--|:--|:--|\n| m/a | passed | passed |\n| m/b | passed | mismatch |\n",
    b"## Summary\nNamespace(device='hip')\n| Test | Exit Status |\n|--|--|\n| a | Numerics |\n",
    b"dev,name,batch_size,accuracy\nxpu,a,4,pass\nxpu,b,4,eager_1st_run_OOM\n",
    b'dev;name;batch_size;speedup\nxpu;"a";4;1,5\nxpu;b;0;0,0\n',
    b"name,float32,amp_bf16\nb,pass,fail_accuracy\n",
]
# fmt: off
_TOKENS = [
    b"\0", b"\r", b"\n", b"\t", b" ", b"\xff", b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\xc2\x85",
    b"\x0c", b"\x1b[31m", b"\x1b]", b"^[", b"\xc2\xb2", b"\xd9\xa3", b"9" * 5000, b"-1", b"0",
    b":", b"::", b"/", b"\\", b"(", b")", b"[", b"]", b"{", b"}", b"<", b">", b"|", b'"', b"'",
    b"&#0;", b"&#xD800;", b"*a", b"&a ", b"!!binary ", b"!!int ", b"!!timestamp ", b"!!bool ",
    b"? ", b"<<: ", b"\\Q", b"(?i)", b"{1000}", b"\\x{100}", b"\nE   ", b"\n##[error]",
    b"\n##[group]Run ", b"\n+ ", b"\n[rank1]: ", b"\nTraceback (most recent call last):\n",
    b"\nDuring handling of the above exception, another exception occurred:\n",
]
# fmt: on


def log_samples() -> list[bytes]:
    paths = [*ROOT.glob("tests/readers/log/formats/samples/*"), *ROOT.glob("data/demo/logs/*")]
    paths += ROOT.glob("data/examples/*/*.txt")
    return [path.read_bytes() for path in sorted(paths)]


def rule_samples() -> list[bytes]:
    return [path.read_bytes() for path in sorted(ROOT.glob("classifiers/rules/*.yaml"))]


def mutated(random: Random, data: bytes, others: Sequence[bytes]) -> bytes:
    """Return the data with a few pieces deleted, repeated, or replaced, some from `others`."""
    for _ in range(random.choice((1, 1, 2, 4, 8))):
        pieces = re.split(random.choice((rb"(?<=\n)", rb"\b", rb"(?<=[ \n])")), data)
        start = random.randrange(len(pieces))
        end = start + random.choice((0, 1, 1, 2, 5))
        chosen = b"".join(pieces[start:end])
        other = random.choice(others).splitlines(keepends=True)
        at = random.randrange(len(other) + 1)
        replacement = random.choice(
            [
                b"",
                chosen * 2,
                # Long repetitions expose code that takes more than linear time.
                chosen * random.choice((3, 30, 50_000 // (len(chosen) + 1))),
                random.choice(_TOKENS) * random.choice((1, 1, 1, 30)),
                chosen + random.choice(_TOKENS),
                b"".join(other[at : at + random.choice((1, 3, 30))]),
                random.randbytes(2),
            ]
        )
        is_cut_off = random.random() < 0.05
        data = b"".join([*pieces[:start], replacement, *(() if is_cut_off else pieces[end:])])
        data = data[:MAX_BYTES]
    return data


def as_job(random: Random, output: bytes) -> bytes:
    """Return the output as a terminal, GitHub's runner or `gh run view --log` would show it."""
    form = random.choice(("plain", "green", "red", "red", "gh"))
    if form == "plain":
        return output
    lines = [b"##[group]Run ./ci.sh", b"shell: bash", b"##[endgroup]", *output.split(b"\n")]
    lines += [] if form == "green" else [b"##[error]Process completed with exit code 1."]
    prefix = b"job\tstep\t" + STAMP if form == "gh" else STAMP
    return b"".join(prefix + line + b"\n" for line in [*lines, b"Post job cleanup."])


def archive(random: Random, contents: Sequence[bytes], depth: int = 0) -> bytes:
    """Return nested zip and gzip archives, any layer of which may be damaged."""
    if depth and random.random() < 0.7:
        return random.choice(contents)
    if random.random() < 0.25:
        data = gzip.compress(archive(random, contents, depth + 1), mtime=0)
    else:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zipped:
            for name in sorted({_member_name(random) for _ in range(random.randrange(5))}):
                method = random.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
                zipped.writestr(zipfile.ZipInfo(name), archive(random, contents, depth + 1), method)
        data = buffer.getvalue()
    return _with_bad_bytes(random, data) if random.random() < 0.6 else data


def _member_name(random: Random) -> str:
    folder = random.choice(("", "", "job/", "job/a/", "../", "/", "a\\", "é/", "inductor_log/"))
    names = ("0_job.txt", "1_Set up job.txt", "2_Run.txt", "-1_job.txt", "system.txt", "a.log")
    return folder + random.choice((*names, "a.xml", "a.md", "a.csv", "a.zip", "a.gz", ".", ""))


def _with_bad_bytes(random: Random, data: bytes) -> bytes:
    damaged = bytearray(data)
    headers = [found.start() for found in re.finditer(rb"PK[\1\3\5]|\x1f\x8b", data)]
    for _ in range(random.choice((1, 1, 3))):
        near_header = random.choice(headers) + random.randrange(46)
        at = random.choice((near_header, near_header, random.randrange(len(data))))
        value = random.choice((b"\0", b"\xff", b"\xff" * 4, b"\0" * 4, random.randbytes(1)))
        damaged[at : at + len(value)] = value
    return bytes(damaged[: random.randrange(len(data))] if random.random() < 0.1 else damaged)
