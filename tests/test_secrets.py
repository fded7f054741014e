"""Secrets that are planted in a job's files must reach no output and no table.

Set SECRET_SEEDS to try more seeds.
"""

import os
import zlib
from xml.etree import ElementTree

import pytest

from tests.planted_secrets import BEGIN, END, Planter, stored_text
from tests.support import document, run, run_json
from triage.core.document import Document
from triage.store import inputs

SEEDS = range(int(os.environ.get("SECRET_SEEDS", 6)))
JOB = ("--repo", "acme/tools", "--sha", "1" * 40, "--branch", "main")


def printed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def packed(content, name):
    is_log = name.endswith(".log")
    files = inputs.unpack([inputs.pack(document(content, name), is_log)])
    return b"".join((files.log or files.artifacts[0]).chunks()).decode()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_no_planted_secret_is_shown_or_stored(seed, tmp_path):
    planter, db = Planter(seed), tmp_path / "ci.db"
    paths = planter.save_jobs(tmp_path)
    texts = {}
    for style in ("text", "json", "markdown"):
        texts[style] = printed("classify", *paths, "--all", "--format", style)
    for path in paths:
        texts[path.name] = printed("ingest", path, "--db", db, *JOB, "--job", path.name, "--json")
    clusters = run_json("clusters", "--db", db)["clusters"]
    texts["clusters"] = str(clusters)
    texts["show"] = "".join(printed("show", each["name"], "--db", db) for each in clusters)
    for style in ("markdown", "html", "json", "csv"):
        texts[f"report {style}"] = printed("report", "--db", db, "--format", style)
    texts |= stored_text(db)

    assert {name: found for name, text in texts.items() if (found := planter.found_in(text))} == {}
    # Showing nothing would pass too.
    assert all("RuntimeError" in texts[name] for name in ("json", "show", "failures", "inputs"))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stored_junit_file_keeps_its_tags_and_lines(seed):
    xml = Planter(seed).junit()
    stored = packed(xml, "junit.xml")
    tags = [[each.tag for each in ElementTree.fromstring(text).iter()] for text in (xml, stored)]
    assert tags[0] == tags[1]
    assert stored.count("\n") == xml.count("\n")


def test_only_the_secrets_of_a_junit_file_change():
    xml = (
        '<testsuite name="s"><properties><property name="DB_PASSWORD" value="§"/>'
        '<property name="max_tokens" value="512"/><property name="HF_TOKEN" value=""/></properties>'
        '<testcase name="test_token"><failure message="a &lt; b {&quot;api_key&quot;: '
        '&quot;§&quot;}">DB_PASSWORD=§</failure><system-out><![CDATA[HF_TOKEN=§]]></system-out>'
        "</testcase></testsuite>"
    )
    assert packed(xml.replace("§", "hunter2"), "junit.xml") == xml.replace("§", "***")


@pytest.mark.parametrize("name", ["job.log", "junit.xml"])
def test_secrets_are_found_wherever_a_file_is_cut_into_chunks(name):
    planter = Planter(0)
    output = f"api_key: {planter.secret()}\n{planter.key()}\n"
    data = f'<testsuite><testcase name="a"><system-out>{output}</system-out></testcase>'.encode()
    for size in (1, 50, 700):
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        file = inputs.pack(Document(name, chunks.__iter__), name == "job.log")
        stored = zlib.decompress(file.data).decode()
        assert planter.found_in(stored) == []
        assert BEGIN in stored and END in stored


def test_a_line_of_megabytes_is_not_cut_between_a_name_and_its_secret(monkeypatch):
    monkeypatch.setattr(inputs, "_CHUNK", 10_000)
    planter = Planter(0)
    data = "".join(f"retry with api_key: {planter.secret()} " for _ in range(1000)).encode()
    chunks = [data[start : start + 7001] for start in range(0, len(data), 7001)]
    file = inputs.pack(Document("job.log", chunks.__iter__), is_log=True)
    assert zlib.decompress(file.data) == b"retry with api_key: *** " * 1000
