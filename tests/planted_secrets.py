"""Makes up secrets, plants them in a job's files, and searches a database for them.

They are built at run time, so that no scanner takes this repository for a leak.
"""

import json
import re
import string
import zlib
from contextlib import contextmanager, suppress
from random import Random
from unittest.mock import patch
from xml.sax.saxutils import escape, quoteattr

from sqlalchemy import select

from tests.support import github_log, step, traceback
from triage.core import safe_text
from triage.store.app_schema import metadata
from triage.store.database import Database

BEGIN, END = (f"-----{edge} PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
NAMES = ["HF_TOKEN", "HF_TEST_TOKEN", "OLD_DB_PASSWORD", "api_key", "clientSecret", "x-api-key"]
# `@N` stands for the name and `@V` for the secret.
SPELLINGS = [
    "@N=@V",
    "@N: @V",
    '{"@N": "@V"}',
    "settings['@N'] = '@V'",
    "@N: str = '@V'",
    "[(b'@N', b'@V')]",
    "{'@N' => '@V'}",
    '{"name": "@N", "value": "@V"}',
    "<@N>@V</@N>",
    "tool config set @N @V",
    "\x1b[1m@N\x1b[0m=@V",
    "Driver=x;Pwd=@V;Port=1",
    "amqp://ci:x/@V@queue.test/jobs",
    "https://files.test/a?b=1&sig=@V",
    "Authorization: Bearer @V",
    "gh" + "p_@V",
]
ESCAPES = [
    str,
    str,
    repr,
    json.dumps,
    lambda text: json.dumps({"body": json.dumps(f"env:\n{text}")}),
    lambda text: json.dumps(text).replace("=", "\\u003d").replace("'", "\\u0027"),
    lambda text: json.dumps(text).replace("/", "\\/"),
    lambda text: escape(text, {'"': "&quot;", "'": "&#39;"}),
]


class Planter:
    def __init__(self, seed):
        self.random = Random(seed)
        self.secrets = []

    def secret(self, length=32):
        letters = self.random.choices(string.ascii_letters + string.digits, k=length - 1)
        self.secrets.append("".join(letters) + "4")
        return self.secrets[-1]

    def word(self):
        return "".join(self.random.choices(string.ascii_lowercase, k=7))

    def key(self):
        return "\n".join([BEGIN, *(self.secret(64) for _ in range(24)), self.secret(16), END])

    def text(self):
        """Return a secret in some spelling, escaped in some way. It may have several lines."""
        choice = self.random.choice
        if self.random.random() < 0.2:
            return choice(["", "\n"]) + choice(ESCAPES)(self.key())
        spelled = choice(SPELLINGS).replace("@N", choice(NAMES)).replace("@V", self.secret())
        # These put the secret where a long line is cut.
        padding = "ab " * choice([0, 0, 0, 150, 1250, 1400])
        return f"{padding}{choice(ESCAPES)(spelled)} {self.word()}"

    def error(self):
        return f"RuntimeError: {self.word()} {self.word()} got {self.text()}"

    def pytest_log(self):
        lines = ["=== test session starts ===", "=== FAILURES ==="]
        errors = {f"test_{self.word()}": self.error() for _ in range(4)}
        for test, error in errors.items():
            lines += [f"___ {test} ___", f"tests/test_a.py:7: in {test}", "    run()"]
            lines += [f"E   {line}" for line in error.split("\n")]
            lines += ["--- Captured stdout call ---", self.text()]
        lines.append("=== short test summary info ===")
        for test, error in errors.items():
            lines.append(f"FAILED tests/test_a.py::{test} - {error.splitlines()[0]}")
        return github_log(step("pytest", "\n".join([*lines, "=== 4 failed in 1.20s ==="]), 1))

    def script_log(self):
        ending = self.random.choice([traceback(self.error()), f"error: {self.text()}", self.text()])
        script = f"./run.sh --token {self.secret()}"
        return github_log(step("env", self.text()), step(script, f"{self.text()}\n{ending}", 1))

    def junit(self):
        def xml(text):
            return text.replace("\x1b", "#x1B")

        def content(text):
            return self.random.choice([escape(xml(text)), f"<![CDATA[{xml(text)}]]>"])

        def case(inside):
            name = self.random.choice(["", f"[https://ci:{self.secret()}@files.test]"])
            return f'<testcase classname="a" name="test_{self.word()}{name}">{inside}</testcase>'

        name = self.random.choice(NAMES)
        parts = [
            f'<properties><property name="env.{name}" value="{self.secret()}"/>',
            f'<property value="{self.secret()}" name="{name}"/>',
            f'<property name="{name}">{self.secret()}</property></properties>',
            case(f"<failure message={quoteattr(xml(self.error()))}/>"),
            case(f"<failure>{content(traceback(self.error()))}</failure>"),
            case(f"<error/><system-err>{content(self.text())}</system-err>"),
            case(f"<skipped message={quoteattr(xml(self.text()))}/>"),
            case(f"<system-out>{content(self.text())}</system-out>"),
        ]
        between = self.random.choice(["", "\n"])
        return f'<testsuite name="s">{between.join(parts)}</testsuite>'

    def torchlib_report(self):
        return (
            "### Summary\n\nONNX Runtime raises `Fail: bad input` when executing test "
            f"`ops_test.TestOps.test_{self.word()}` in ONNX Script `TorchLib`.\n\n"
            f"### Full error stack\n\n```\n{self.error()}\n```\n"
        )

    def save_jobs(self, folder):
        """Write the files of some jobs, and return their paths."""
        files = {
            "pytest.log": self.pytest_log(),
            "script.log": self.script_log(),
            "junit.xml": self.junit(),
            "report.md": self.torchlib_report(),
        }
        for name, content in files.items():
            (folder / name).write_text(content)
        return [folder / name for name in files]

    def found_in(self, text):
        """Return the secrets of which the text has ten characters in a row."""
        text = " ".join(set(re.findall("[A-Za-z0-9]{10,}", text)))
        return [
            secret
            for secret in self.secrets
            if any(secret[start : start + 10] in text for start in range(0, len(secret) - 9, 3))
        ]


def stored_text(db):
    """Return all values of each table as text, unpacked if they are compressed."""

    def unpacked(value):
        with suppress(TypeError, zlib.error):
            return zlib.decompress(value).decode(errors="replace")
        return str(value)

    with Database(str(db)) as database, database.reading() as connection:
        return {
            name: "\n".join(
                unpacked(value) for row in connection.execute(select(table)) for value in row
            )
            for name, table in metadata.tables.items()
        }


@contextmanager
def without_redaction():
    """Act as a release that recognises no secret."""
    with (
        patch("triage.core.redact._mask", lambda text, _: text),
        patch("triage.core.redact.by_name.is_secret_value", return_value=False),
    ):
        safe_text._safe_repeated.cache_clear()
        yield
    safe_text._safe_repeated.cache_clear()
