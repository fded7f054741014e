from pathlib import Path

import pytest

import classifiers
from classifiers.rule import parse_rules
from classifiers.rulebook import RuleBook, built_in_rules
from classifiers.yaml_file import RuleError
from tests.support import OOM, rules
from triage.core.text import decode_text

OWN = """
cause: runner
rules:
  - id: licence-server
    patterns: ['licence server is down']
"""
MERGE_BOMB = "a0: &a0 {x: y}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(50)
)


def cause(*lines, is_test=False, book=None):
    match = (book or rules()).match(lines, is_test)
    return match and match.rule.cause


def test_a_full_disk_outranks_the_download_that_it_broke():
    broken = "curl: (6) Could not resolve host: files.acme.dev"
    assert cause(broken) == "network"
    assert cause(broken, "OSError: [Errno 28] No space left on device") == "disk"


def test_an_earlier_real_cause_outranks_infra_fall_out():
    assert cause("RuntimeError: CUDA error: device-side assert triggered", OOM) == "crash"


def test_a_strong_rule_outranks_a_weak_one():
    vague = "OSError: We couldn't connect to 'https://huggingface.co' to load this file"
    assert cause(vague) == "network"
    assert cause(vague, "errors.RepositoryNotFoundError: 404 Client Error.") == "config"


def test_a_command_time_out_in_a_test_is_the_tests_failure():
    line = "subprocess.TimeoutExpired: Command '['x']' timed out after 5 seconds"
    assert (cause(line), cause(line, is_test=True)) == ("timeout", None)


def test_own_rules_come_first():
    own = parse_rules("- {id: ours, verdict: real, cause: test, patterns: out of memory}", "f")
    assert cause(OOM, book=RuleBook(own)) == "test"
    assert cause("the licence server is down", book=RuleBook(parse_rules(OWN, "f"))) == "runner"


def test_an_own_rule_replaces_the_built_in_one_of_its_id():
    own = parse_rules("- {id: cuda-out-of-memory, cause: oom, patterns: never printed}", "f")
    assert cause("RuntimeError: CUDA error: out of memory") == "oom"
    assert cause("RuntimeError: CUDA error: out of memory", book=RuleBook(own)) is None


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        ("one|two (a|b)", "two b", "b"),
        (r"a\|b", "a|b", "b"),
        ("a[](|]b|c", "a|b", "b"),
        ("(?i)one|two", "TWO", "three"),
        (r"\Q(a|b\E|c", "(a|b", "b"),
        ("a[[:digit:]|]b", "a|b", "]b"),
        (r"C:\\Qt is gone", r"C:\Qt is gone", "t is gone"),
    ],
)
def test_a_bar_means_what_it_does_in_re2(pattern, hit, miss):
    book = RuleBook(parse_rules(f"- {{id: a, cause: oom, patterns: '{pattern}'}}", "f"))
    assert (cause(hit, book=book), cause(miss, book=book)) == ("oom", None)


def test_a_key_without_a_value_is_left_out():
    (rule,) = parse_rules(OWN + "    summary:\n    cause:\n", "f")
    assert (rule.summary, rule.cause) == ("Matches the rule licence-server", "runner")


def test_rules_may_share_patterns_by_alias():
    text = "- &a {id: a, cause: oom, patterns: [x]}\n- {<<: *a, id: b}"
    assert [rule.patterns for rule in parse_rules(text, "f")] == [("x",), ("x",)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_rule_files_as_editors_save_them(encoding):
    (rule,) = parse_rules(decode_text(OWN.replace("\n", "\r\n").encode(encoding)), "f")
    assert rule.patterns == ("licence server is down",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected a list of rules"),
        ("rules: [", "not valid YAML on line"),
        ("rules: \0", "not UTF-8"),
        ("[" * 5000, "nest"),
        ("rules:\n\t- id: a", "line 2.*not tabs"),
        ("```yaml\nrules: []\n```", "remove the ``` lines"),
        ("cause:\u00a0oom\nrules: []", "no-break spaces"),
        ("- id: a\n  patterns: x\n  patterns: y", "`patterns` is given again on line 3"),
        pytest.param(MERGE_BOMB, "aliases expand to more than 2 MB", id="merge bomb"),
        ("rules: !!bool maybe", "does not fit its !! tag"),
        ("rules: !!timestamp soon", "does not fit its !! tag"),
        ("rules: !!int ''", "does not fit its !! tag"),
        ("&a {<<: *a}", "aliases expand"),
        ("- {id: a, cause: OOM, patterns: x}", "credentials, not `OOM`"),
        ("- patterns: [x]", "rule 1: needs an `id`"),
        ("- {id: a, cause: oom}", "needs at least one of `patterns`"),
        ("- {id: a, cause: oom, pattern: x}", "unknown key `pattern`"),
        ("- {id: a, cause: weather, patterns: x}", "`cause` must be one of driver"),
        ("- {id: a, cause: test, verdict: flaky, patterns: x}", "must be infra, real or unknown"),
        ("- {id: a, cause: oom, patterns: [404]}", "put quotes around"),
        ("- {id: a, cause: oom, patterns: x, weak: maybe}", "true or false"),
        ("- {id: a, cause: oom, patterns: 'x(?=y)'}", "not valid RE2"),
        (r"- {id: a, cause: oom, patterns: 'a\Qb'}", r"needs a \\E"),
        pytest.param(
            f"- {{id: a, cause: oom, patterns: {['a.{999}'] * 600}}}", "too large", id="long gaps"
        ),
        ("- {id: a, cause: oom, patterns: '.*'}", "matches even an empty line"),
        ("- {id: a, cause: oom, patterns: x, examples: y}", "does not match its example"),
        ("- {id: a, cause: oom, patterns: x, counter_examples: x}", "matches its counter-example"),
        ("- {id: a, cause: oom, patterns: x}\n" * 2, "two rules have the id a"),
    ],
)
def test_a_bad_rule_file_names_its_fault(content, message):
    with pytest.raises(RuleError, match=message):
        RuleBook(parse_rules(content, "rules.yaml"))


def test_the_manuals_example_excuses_its_error():
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text(encoding="utf-8")
    own = parse_rules(page.partition("```yaml")[2].partition("```")[0], "rules.md")
    assert cause(*own[0].examples, book=RuleBook(own)) == "runner"


def test_the_built_in_rules_pass_the_checks_that_a_users_file_gets():
    files = sorted((Path(classifiers.__file__).parent / "rules").glob("*.yaml"))
    checked = [rule for file in files for rule in parse_rules(file.read_text("utf-8"), file.name)]
    assert checked == list(built_in_rules()) != []
