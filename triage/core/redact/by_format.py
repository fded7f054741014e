"""Finds secrets by their format: vendors' tokens, credentials in URLs and headers, and PEM keys.

Every pattern must run in linear time. So a pattern that can fail after a long run of characters
must only be able to start at the beginning of that run.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, product

SecretSpan = tuple[int, int]
"""The start and end offsets of a secret in the text that was searched."""

# A terminal colour code. Some saved logs spell the escape character as `^[`.
COLOUR = rb"(?:\x1b|\^\[)\[[0-9;]*[mK]"


class _SecretFormat:
    """One kind of secret. The secret is a pattern's group, or the whole match if it has none."""

    def __init__(self, keywords: bytes, prefilter: bytes, *patterns: bytes) -> None:
        self.keywords = keywords.lower().split(b"|")
        """Given as `one|other`. `patterns` are only tried on a line that has one, in any case."""
        self.prefilter = prefilter
        """An RE2 pattern that matches every line that `patterns` do, and few others."""
        self.patterns = patterns


# The start of a word, which may follow an escaped newline or a URL's escape.
_WORD_START = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_JWT_START = rb"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_JWT = rb"eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+)*+"
_AFTER_HEADER = rb"""(?:%b|[\\"'\]])*\s*[:=,]""" % COLOUR
_HEADER_VALUE = rb"""\\?["']?\]?\s*+(?:[:=]|(?<=["']),)\s*+(?:b?\\?["'])?"""
_SIGNED_PARAMETERS = (
    rb"(?:sig|signature|x-(?:amz|goog)-(?:signature|credential|security-token)|awsaccesskeyid"
    rb"|(?:(?:access|refresh|id|private|auth|api)[_-]?)?token|api[_-]?key|jwt|password"
    rb"|(?:client_)?secret)"
)


def _prefixed(prefixes: str, body: bytes, start: bytes = rb"[\w-]{8}") -> _SecretFormat:
    """Return the format of tokens that are one of `prefixes` followed by `body`.

    `start` is an RE2 pattern for the first characters of `body`, for the prefilter.
    """
    words = prefixes.encode().split()
    prefix = b"(?:%b)" % b"|".join(word.replace(b".", rb"\.") for word in words)
    prefilter = b"%b(?:%b|%b)" % (prefix, start, COLOUR)
    return _SecretFormat(b"|".join(words), prefilter, _WORD_START + prefix + body)


_FORMATS = (
    # GitHub. An installation token may be `ghs_APPID_JWT`.
    _prefixed("ghp_ gho_ ghu_ ghs_ ghr_", rb"(?:\d++_[\w.-]{20,}+|[A-Za-z0-9]{20,}+)"),
    _prefixed("github_pat_", rb"\w{22,}+"),
    # Hugging Face
    _prefixed("hf_ api_org_", rb"(?:oauth_[\w.-]{30,}+|[A-Za-z0-9]{30,}+)", rb"[^\W_]{16}|oauth_"),
    # AWS
    _prefixed("AKIA ASIA ABIA ACCA", rb"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    # Google
    _prefixed("AIza GOCSPX-", rb"[\w-]{28,}+"),
    _prefixed("ya29.", rb"[\w.-]{20,}+", rb"\w"),
    # Slack
    _prefixed("xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", rb"\d[A-Za-z0-9-]{9,}+"),
    # PyPI, npm, Docker, GitLab, Weights & Biases
    _prefixed("pypi-Ag", rb"[\w-]{20,}+"),
    _prefixed("npm_", rb"[A-Za-z0-9]{30,}+", rb"[^\W_]{16}"),
    _prefixed("dckr_pat_ dckr_oat_ glpat- glrt- gldt- glptt- glcbt- wandb_v1_", rb"[\w.-]{16,}+"),
    # OpenAI, Anthropic, Groq, Stripe
    _prefixed("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", rb"[\w-]{20,}+"),
    _prefixed("sk- gsk_ sk_live_ rk_live_", rb"[A-Za-z0-9]{24,}+", rb"[^\W_]{16}"),
    _SecretFormat(b"eyJ", rb"eyJ[\w-]{8}", _JWT_START + _JWT),
    _SecretFormat(
        b"hooks.slack.com/|/api/webhooks/",
        rb"hooks\.slack\.com/|/api/webhooks/",
        rb"(?:hooks\.slack\.com/[a-z]++/|/api/webhooks/(?=\d))([\w/-]{20,}+)",
    ),
    _SecretFormat(
        b"wandb login", rb"wandb login", rb"wandb login (?:--relogin )?((?:local-)?[0-9a-f]{40})"
    ),
    # The password in a URL, which may hold an `@` or a `/`. Then a token used as the user name.
    _SecretFormat(
        b"@",
        rb"://(?:[^\s/@]*|[^\s/:@]*:[^\s@]*)@",
        rb"""://[^\s/:@"'<>]*+:([^\s/"'<>]+)@(?=[\w\[$*{-])""",
        # With a `/`, the password could also be a port and a path.
        rb"""://[\w.%~+-]{2,}+:(?![\d*]*+/(?<!:/)|[${<])([^\s:@"'<>]++)@(?=[\w\[$*{-])""",
        rb"://(?=[\w.%~+=-]*\d|[A-Za-z]{20})([\w.%~+=-]{12,}+)@",
    ),
    _SecretFormat(
        b"?|&",
        rb"(?i)[?&;]%b=" % _SIGNED_PARAMETERS,
        rb"""(?i)(?:[?&]|&amp;)%b=([^\s&"'<>()\[\]\\,;]++)""" % _SIGNED_PARAMETERS,
    ),
    _SecretFormat(
        b"accountkey=|sharedaccesskey=",
        rb"(?:Account|SharedAccess)Key=",
        rb"(?:Account|SharedAccess)Key=([\w+/=]{16,}+)",
    ),
    # After a scheme such as Bearer, any value but an English word. Then, without a scheme, a long
    # value with a digit.
    _SecretFormat(
        b"authorization",
        rb"(?i)authorization" + _AFTER_HEADER,
        rb"(?i)authorization%b(?:(?:bearer|basic|token|negotiate|ntlm|apikey) ++"
        rb"(?!(?-i:[a-z]{1,14}) [a-z(]|token\b))([\w.~+/=:-]++)" % _HEADER_VALUE,
        rb"(?i)(?<!\w)authorization%b(?=[a-z]*+\d)([\w.~+/=-]{16,}+)" % _HEADER_VALUE,
    ),
    _SecretFormat(
        b"bearer ",
        rb"(?i)bearer ",
        rb"(?i)\bbearer ++(?=[a-z._~+/-]{0,40}+\d|[a-z]{24})([\w.~+/-]{12,}+=*+)",
    ),
    _SecretFormat(
        b"cookie",
        rb"(?i)cookie" + _AFTER_HEADER,
        rb"""(?i)\bcookie%b([\w.-]{1,100}+=(?:"[^\s"]*+"|[^"'\\\r])*+)""" % _HEADER_VALUE,
    ),
    _SecretFormat(
        b"curl ",
        rb"curl .*(?:-u|--user)",
        rb"""\s(?:-u|--user)[ =]["']?[\w.@$-]*+:(?!\d++\b)([^\s"']++)""",
    ),
    # A line of `.netrc`.
    _SecretFormat(
        b"machine ",
        rb"login \S+ password ",
        rb"""\bmachine \S++ login \S++ password ([^\s"'\\]++)""",
    ),
    _SecretFormat(
        b"login |sshpass ",
        rb"(?:login|sshpass) (?:.* )?-p ",
        rb"""(?:login|sshpass) (?:\S{1,200}+ ){0,6}?-p ["']?(?!-)([^\s"']++)""",
    ),
)
_KEYWORD_PATTERNS = [pair for each in _FORMATS for pair in product(each.keywords, each.patterns)]

PRIVATE_KEY = b"PRIVATE KEY"
PREFILTERS = (*(each.prefilter for each in _FORMATS), PRIVATE_KEY)

_KEY_BEGIN = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_END = rb"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_ON_ONE_LINE = (
    _KEY_BEGIN + rb"(?:\\++[nr]| )*+([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/= ]|\\++[nr/])*+)"
)
# A key's base64 is the last word of a line. A timestamp, quotes or colour may surround it.
_KEY_LINE = (
    rb"""(?:^|[\s"':|\]]|%b)([A-Za-z0-9+/]++={0,2}+|=[A-Za-z0-9+/]{4})(?:%b|\\n|[\s"',\\]){0,8}+$"""
    % (COLOUR, COLOUR)
)
_MIN_FULL_KEY_LINE = 20
# An encrypted key has `Proc-Type`, `DEK-Info` and a blank line above its body.
_MAX_KEY_HEADER_LINES = 3


def find_secrets(line: bytes) -> Iterator[SecretSpan]:
    lowered = line.lower()
    for pattern in {pattern for keyword, pattern in _KEYWORD_PATTERNS if keyword in lowered}:
        for match in re.finditer(pattern, line):
            group = match.lastindex or 0
            if not is_placeholder(match[group]):
                yield match.span(group)
    if PRIVATE_KEY in line:
        yield from (match.span(1) for match in re.finditer(_KEY_ON_ONE_LINE, line))


def is_placeholder(value: bytes) -> bool:
    """Return whether a value is a placeholder such as `$TOKEN`, `<token>`, `***` or `none`."""
    pattern = rb"""(?ix) \W* | \\?\$(?:[{(].*|(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)|env:\w+)
        | <[^>]*>? | \{\{.* | \{\w*\} | %\w+%? | \d{1,4} | \[?(?:redacted|masked|filtered)\]?
        | true | false | none | null | nil | undefined | unset | set | empty | missing
        | yes | no | read | write | required | not | str | string"""
    return re.fullmatch(pattern, value) is not None


def find_private_keys(text: bytes) -> list[SecretSpan]:
    """Return the base64 in each line of the PEM private keys that span several lines."""
    lines = text.split(b"\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    return [(starts[n] + start, starts[n] + end) for n, (start, end) in _private_key_lines(lines)]


def _private_key_lines(lines: list[bytes]) -> Iterator[tuple[int, SecretSpan]]:
    for index, line in enumerate(lines):
        if PRIVATE_KEY not in line:
            continue
        # Search from both markers, since a chunk or an excerpt may hold only one of them.
        begins, ends = re.search(_KEY_BEGIN, line), re.search(_KEY_END, line)
        if begins and not ends:
            yield from _key_lines_after(lines, index)
        elif ends and not begins:
            yield from _key_lines_before(lines, index)


def _key_lines_after(lines: list[bytes], begin_marker: int) -> Iterator[tuple[int, SecretSpan]]:
    index = begin_marker + 1
    for line in lines[index : index + _MAX_KEY_HEADER_LINES]:
        if not re.search(rb"(?:Proc-Type|DEK-Info|Version|Comment): |(?:^|\dZ)\s*+$", line):
            break
        index += 1
    return _full_key_lines(lines, range(index, len(lines)))


def _key_lines_before(lines: list[bytes], end_marker: int) -> Iterator[tuple[int, SecretSpan]]:
    # Only a key's last line may be short, or its last two if it ends with a checksum.
    index = end_marker - 1
    while index >= max(0, end_marker - 2) and (span := _base64_span(lines[index], min_length=1)):
        yield index, span
        index -= 1
    if index < end_marker - 1:
        yield from _full_key_lines(lines, range(index, -1, -1))


def _full_key_lines(lines: list[bytes], indexes: range) -> Iterator[tuple[int, SecretSpan]]:
    for index in indexes:
        span = _base64_span(lines[index], _MIN_FULL_KEY_LINE)
        if span is None:
            return
        yield index, span


def _base64_span(line: bytes, min_length: int) -> SecretSpan | None:
    match = None if PRIVATE_KEY in line else re.search(_KEY_LINE, line)
    return match.span(1) if match and len(match[1]) >= min_length else None
