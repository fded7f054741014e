"""Finds secrets by the name before them: variables, keys of a mapping, and command-line options.

Names such as `token` are also common in source code and prose. So any value counts as a secret in
a dump of settings, such as the output of `env`, but elsewhere it has to look like one. A value that
is plainly generated is a secret whatever punctuation joins it to the name.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from triage.core.redact.by_format import COLOUR, SecretSpan, is_placeholder

# fmt: off
_PASSWORDS = {"password", "passwd", "passphrase", "pass", "pwd"}
_SECRET_WORDS = _PASSWORDS | {
    "token", "secret", "secrets", "key", "apikey", "credential", "credentials", "creds", "auth",
    "pat", "cookie", "webhook",
}
# On their own these mean something else: `PASS: test_x`, `key=abc`.
_NEED_A_QUALIFIER = {"pass", "key", "pat", "auth", "secrets", "webhook"}
_SECRET_KEY_QUALIFIERS = {
    "api", "access", "secret", "private", "signing", "encryption", "license", "deploy", "ssh",
    "auth", "account", "master", "subscription",
}
# Before a secret word, these make it likelier that the value is no secret: `PAD_TOKEN`.
_DOUBTFUL_QUALIFIERS = {
    "pad", "eos", "bos", "unk", "sep", "cls", "mask", "next", "last", "first", "stop", "start",
    "end", "image", "special", "per", "max", "unexpected", "expected", "invalid", "bad", "public",
    "forward", "backward", "no", "has", "use",
}
# Before a word that needs a qualifier, these make the name harmless: `CACHE_KEY`, `SHOULD_PASS`.
_HARMLESS_QUALIFIERS = _DOUBTFUL_QUALIFIERS | {
    "cache", "primary", "foreign", "sort", "restore", "hash", "dispatch", "should", "test", "tests",
    "must", "old", "config", "step",
}
# At the end of a name, these make it harmless: `TOKEN_FILE`, `SECRET_NAME`.
_HARMLESS_ENDINGS = {
    "id", "ids", "file", "path", "dir", "url", "uri", "name", "names", "type", "limit", "length",
    "len", "size", "count", "budget", "timeout", "ttl", "sock", "user", "username", "source",
    "enabled", "required", "expiration", "expiry", "helper", "provider", "stdin", "env", "var",
    "mode", "method", "error", "missing", "present", "set", "rate", "prefix", "header", "endpoint",
}
# fmt: on

_WORD = rb"(?:token|secret|passw(?:or)?d|passphrase|pwd|key|credential|creds|auth|cookie)"
_UPPER_WORD = rb"(?:%b|_PASS|PAT|WEBHOOK)" % _WORD.upper()
_PUNCTUATION = rb"""[ \t"'\\\])>,:=]"""
_FILLER = rb"(?:is|was|to|b)"
_GENERATED = rb"[\w+/=.~-]{16}"
_BEFORE_VALUE = rb"""(?:%b|[\\"' \]])*(?:[=:>]|%b+(?:[Vv]alue|(?:%b%b+)?%b))""" % (
    (COLOUR, _PUNCTUATION, _FILLER, _PUNCTUATION, _GENERATED)
)
PREFILTERS = (
    rb"(?:(?i:%bs?|[_-](?:pass|pat))|%b(?:S?_\w*|\d+)?)%b" % (_WORD, _UPPER_WORD, _BEFORE_VALUE),
    rb"""--[\w-]*(?i:%b|pass|pat)s?(?:%b|["',])*[ \t]""" % (_WORD, COLOUR),
)

_NAME = rb"(?i)(?<![\w-])(?=[\w-]*?(?:%b|pass|pat|webhook))[\w-]++" % _WORD
_ASSIGNMENT = rb"""(?x)(?P<name>[\w-]++)
    (?: # Before a quoted value, source code may have a subscript, a type or an arrow.
        (?:\\?["'])?\]?(?::\ ?[\w.]++(?:\[[\w, |]*+\])?(?:\ \|\ \w++)*+\ )?
        \ *+(?:=>|:?=)\ *+(?=b?\\?["'])(?<![\w-]=)
      | (?:\\?["'])?\ *+(?P<sign>=(?![=>~])|:(?![:=]))(?P<gap>[ \t]*+)
        # The name is a value itself, as in `name="X" value="Y"`.
      | \\?["'],?\ *+\\?["']?[Vv]alue\\?["']?\ *+[:=]\ *+(?=\\?["'])
      | >(?=(?P<element>[^<]*+)</(?P=name)>)
      | (?P<spaced>[ \t]++|["'],\ ["']?) )"""
_NEARBY_VALUE = rb"%b{1,12}(?:%b%b{1,4})?(?!=)(%b[\w+/=.~-]{0,4000}+)" % (
    (_PUNCTUATION, _FILLER, _PUNCTUATION, _GENERATED)
)
_QUOTED_VALUE = (
    rb"""b?(?:"((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?|\\"((?:[^\\]|\\[^"])*+)(?:\\")?)"""
)
_BARE_VALUE = rb"""(?:[^\s"'`\\,;&]|[,;&](?![\w-]{1,40}=|[\s"',;&]|$))++"""
# What may precede the name in a dump of settings: a timestamp, a `[label]`, `export`, and so on.
_DUMP_PREFIX = (
    rb"(?:[^\t]*\t[^\t]*\t)?(?:\xef\xbb\xbf)?"
    rb"(?:\s|[\d:.TZ+-]{8,}+\s|\[[^\]]*\]:?|#\d+ [\d.]+ |E )*+"
    rb"(?:export |declare -x |- )?"
)
_MAX_PREFIX = 300
_PROSE = rb"(?i)(?:not?|is|was|must|unbound|command|parameter|invalid|missing|required|the)\b"


class _SecretName(NamedTuple):
    word: str
    """The word that shows that the name holds a secret, such as "token" in `HF_TOKEN`."""
    is_doubtful: bool
    """The rest of the name speaks against it, so only a generated value is a secret."""


def find_secrets(line: bytes) -> Iterator[SecretSpan]:
    position = 0
    search = re.compile(_NAME).search
    while name := search(line, position):
        position = name.end()
        if not (secret_name := _secret_name(name[0])):
            continue
        if assignment := _assignment_at(line, name.start()):
            start, position, is_quoted = _value_of(assignment)
            value = line[start:position]
            if _may_be_secret(name[0], secret_name, value) and (
                end := _end_of_secret(assignment, secret_name.word, value, position, is_quoted)
            ):
                yield start, end
                position = max(position, end)
                continue
        nearby = re.compile(_NEARBY_VALUE).match(line, name.end())
        if nearby and looks_generated(value := nearby[1].rstrip(b".")):
            yield nearby.start(1), nearby.start(1) + len(value)
            position = max(position, nearby.end())


def is_secret_value(name: bytes, value: bytes) -> bool:
    """Return whether a setting, whose name and value are known exactly, is a secret."""
    line = b'%b="%b"' % (name, re.sub(rb'[\s"\\]+', b" ", value.strip()))
    return any(start == len(name) + 2 and end == len(line) - 1 for start, end in find_secrets(line))


def _assignment_at(line: bytes, position: int) -> re.Match[bytes] | None:
    assignment = re.compile(_ASSIGNMENT).match(line, position)
    is_prose = assignment and assignment["spaced"] and not line.startswith(b"--", position)
    return None if is_prose else assignment


def _may_be_secret(name: bytes, secret_name: _SecretName, value: bytes) -> bool:
    if name.lower() == b"pwd" and re.match(rb"[/~.]|[A-Za-z](?::|$)", value):
        return False  # The working directory.
    return not secret_name.is_doubtful or looks_generated(value)


@lru_cache(maxsize=1024)
def _secret_name(name: bytes) -> _SecretName | None:
    if len(name) > 100:
        return None
    parts: list[str] = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.decode())
    words = [part.lower() for part in parts]
    is_upper = name.isupper()
    if not words or words[-1] in _HARMLESS_ENDINGS:
        return None
    is_test = name.startswith((b"test_", b"Test"))
    for index in reversed(range(len(words))):
        word, qualifier = words[index], words[index - 1] if index else None
        is_last = index == len(words) - 1
        if word not in _SECRET_WORDS:
            # Run together, as in PGPASSWORD.
            word = next((end for end in ("password", "token", "secret") if word.endswith(end)), "")
        if not word or not (is_last or is_upper):
            continue
        if word not in _NEED_A_QUALIFIER or (word == "key" and qualifier in _SECRET_KEY_QUALIFIERS):
            return _SecretName(word, is_test or qualifier in _DOUBTFUL_QUALIFIERS)
        is_qualified = qualifier and is_upper and qualifier not in _HARMLESS_QUALIFIERS
        if is_last and (is_qualified or name in (b"_auth", b"auth")):
            return _SecretName(word, is_doubtful=False)
    return None


def _value_of(assignment: re.Match[bytes]) -> tuple[int, int, bool]:
    """Return the start and end of the assigned value, and whether it is quoted."""
    line, position = assignment.string, assignment.end()
    if assignment["element"] is not None:
        return *assignment.span("element"), True
    if quoted := re.compile(_QUOTED_VALUE).match(line, position):
        return *quoted.span(quoted.lastindex or 0), True
    bare = re.compile(_BARE_VALUE).match(line, position)
    return position, position + (len(bare[0].rstrip(b":)]}")) if bare else 0), False


def _end_of_secret(
    assignment: re.Match[bytes], word: str, value: bytes, end: int, is_quoted: bool
) -> int | None:
    """Return the offset at which the secret ends, or None if the value is not a secret."""
    line, name = assignment.string, assignment["name"]
    if is_placeholder(value) and not _starts_a_passphrase(assignment, word, value, end):
        return None
    if name.startswith(b"--"):
        return end if _is_secret_argument(assignment, value, end, is_quoted) else None

    if word == "key" and re.fullmatch(rb"[a-z]+(?:\.[A-Za-z]+)+", value):
        return None  # The key of a setting, such as `server.port`.

    is_clear_name = word in _PASSWORDS or name.isupper()
    is_unspaced = _is_unspaced_equals(assignment)
    if is_quoted:
        is_specific = word not in ("token", "auth") or re.search(rb"[_-]|[a-z][A-Z]", name)
        # In `print("TOKEN=", x)` the quote ends a string.
        is_value = not value.startswith((b" ", b",", b")")) and not re.match(_PROSE + b" ", value)
        return end if is_value and (is_clear_name or is_specific or _looks_random(value)) else None

    is_code = not name.isupper() and _is_source_code(assignment, value)
    if _starts_a_dump_line(assignment):
        rest = line[end:].partition(b"\r")[0].rstrip()
        if name.isupper() and (is_unspaced or not (re.match(_PROSE, value) and rest)):
            may_hold_spaces = word in _PASSWORDS | {"secret", "cookie", "auth"}
            is_whole_rest = may_hold_spaces or b" " not in rest
            if is_whole_rest and (is_unspaced or assignment["sign"] == b":"):
                return end + len(rest)
        elif not (rest or is_code) and (is_clear_name or is_unspaced or name.lower() != b"token"):
            return end
    if _looks_random(value) and not re.fullmatch(rb"[a-z_]+\d*(?:\.[a-z_]+\d*)+", value):
        return end
    is_setting = is_unspaced and is_clear_name and not is_code
    return end if is_setting and not _is_in_test_id(assignment) else None


def _looks_random(value: bytes) -> bool:
    """Return whether a value is more like a generated secret than like a word, a number or code."""
    if len(value) < 12 or not re.fullmatch(rb"[\w+/=.~:%!@#$^&*-]+", value):
        return False
    changes_of_case = len(re.findall(rb"[a-z][A-Z]", value))
    has_digits_and_letters = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    return bool(has_digits_and_letters) or changes_of_case > len(value) / 6


def looks_generated(value: bytes) -> bool:
    """A stricter `_looks_random`, which names such as `Qwen2ForCausalLM`, paths and dates fail."""
    if value.startswith(b"/") or not re.fullmatch(rb"[\w+/=.~-]{16,}", value):
        return False
    run = max(re.findall(rb"[A-Za-z0-9]*", value), key=len)
    if len(run) < 12 or not _looks_random(value):
        return False
    words = re.findall(rb"[A-Z]?[a-z]{3,}|[A-Z]{5,}(?![a-z])", value)
    spoken = (word for word in words if not re.search(rb"(?i)[^aeiouy]{4}|^[^aeiouy]+$", word))
    return sum(map(len, spoken)) < len(value) * 0.55


def _is_unspaced_equals(assignment: re.Match[bytes]) -> bool:
    return assignment["sign"] == b"=" and not assignment["gap"]


def _is_source_code(assignment: re.Match[bytes], value: bytes) -> bool:
    """Recognise code that a traceback quotes, such as `next_token = self.token`."""
    if value.endswith(assignment["name"]) or re.match(rb"[A-Za-z_.]*[(\[{]", value):
        return True
    is_indented = assignment.string.endswith(b"  ", 0, assignment.start())
    is_spaced = assignment["sign"] == b"=" and bool(assignment["gap"])
    is_a_name = value in assignment["name"] or re.fullmatch(rb"[A-Za-z]*[_.][A-Za-z_.]+", value)
    return is_indented and is_spaced and bool(is_a_name)


def _starts_a_passphrase(assignment: re.Match[bytes], word: str, value: bytes, end: int) -> bool:
    """Recognise a password of several words, whose first may look like a placeholder: `no way`."""
    return (
        word in _PASSWORDS
        and value.isalpha()
        and assignment["sign"] == b"="
        and assignment.string.startswith(b" ", end)
        and _starts_a_dump_line(assignment)
    )


def _is_secret_argument(
    assignment: re.Match[bytes], value: bytes, end: int, is_quoted: bool
) -> bool:
    line, name = assignment.string, assignment["name"]
    if value.startswith((b"-", b"[-")):
        return False
    if _looks_random(value):
        return True
    if assignment["sign"]:
        return _is_unspaced_equals(assignment) and not _is_in_test_id(assignment)
    if re.fullmatch(rb"[\[{]?[A-Z_]+", value) and value.endswith(name[-3:].upper()):
        return False  # A usage line's `--token TOKEN`.
    if is_quoted or not re.fullmatch(rb"\(?[A-Za-z][a-z]*[.:]?", value):
        return True
    # A plain word may be prose about the option, unless the command ends or another option follows.
    is_prose = re.match(_PROSE + rb"|(?:flags?|options?|argument|instead|value)\b|.*[.:]$", value)
    return not is_prose and re.compile(rb"""\s*(?:$|["'|&;\\])|\s+-""").match(line, end) is not None


def _starts_a_dump_line(assignment: re.Match[bytes]) -> bool:
    start = assignment.start()
    return start < _MAX_PREFIX and bool(re.fullmatch(_DUMP_PREFIX, assignment.string[:start]))


def _is_in_test_id(assignment: re.Match[bytes]) -> bool:
    """Recognise a pytest parameter, as in `test_login[password=abc]`."""
    start = assignment.start()
    before = assignment.string[max(0, start - _MAX_PREFIX) : start]
    name, bracket, inside = before.rpartition(b"[")
    return bool(bracket) and b"]" not in inside and b"test" in name.rpartition(b" ")[2].lower()
