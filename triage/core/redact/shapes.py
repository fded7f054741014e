"""Secrets that give themselves away: by a vendor's prefix, or by their place in a URL or header.

Every pattern must take linear time. One that can fail after a long run of characters may only
start at the beginning of that run.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from triage.core.redact.spans import COLOUR, Span, is_placeholder


class Shape(NamedTuple):
    cues: tuple[bytes, ...]
    """The pattern is only compiled and tried for a line that, in lower case, has one of these."""
    hint: bytes
    """For RE2's scan of all text. It matches wherever the pattern does, and seldom elsewhere."""
    pattern: bytes
    """The secret is its group, or else the whole match."""


# The start of a word, which may follow an escaped newline or a URL's escape.
_EDGE = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_JWT = rb"eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+)*+"
_AFTER_HEADER = rb"""(?:%b|[\\"'\]])*\s*[:=,]""" % COLOUR
_HEADER_VALUE = rb"""\\?["']?\]?\s*+(?:[:=]|(?<=["']),)\s*+(?:b?\\?["'])?"""
_SIGNED_PARAMETERS = (
    rb"(?:sig|signature|x-(?:amz|goog)-(?:signature|credential|security-token)|awsaccesskeyid"
    rb"|(?:(?:access|refresh|id|private|auth|api)[_-]?)?token|api[_-]?key|jwt|password"
    rb"|(?:client_)?secret)"
)


def _prefixed(prefixes: str, body: bytes, start: bytes = rb"[\w-]{8}") -> Shape:
    words = prefixes.encode().split()
    prefix = b"(?:%b)" % b"|".join(word.replace(b".", rb"\.") for word in words)
    hint = b"%b(?:%b|%b)" % (prefix, start, COLOUR)
    return Shape(tuple(word.lower() for word in words), hint, _EDGE + prefix + body)


SHAPES = (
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
    Shape((b"eyj",), rb"eyJ[\w-]{8}", rb"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))" + _JWT),
    Shape(
        (b"hooks.slack.com/", b"/api/webhooks/"),
        rb"hooks\.slack\.com/|/api/webhooks/",
        rb"(?:hooks\.slack\.com/[a-z]++/|/api/webhooks/(?=\d))([\w/-]{20,}+)",
    ),
    Shape(
        (b"wandb login",),
        rb"wandb login",
        rb"wandb login (?:--relogin )?((?:local-)?[0-9a-f]{40})",
    ),
    # A URL's password, which may hold an unescaped `@`; or a token in the place of its user.
    Shape(
        (b"@",),
        rb"://[^\s/@]*@",
        rb"""://[^\s/:@"'<>]*+:([^\s/"'<>]+)@(?=[\w\[$*{-])""",
    ),
    Shape((b"@",), rb"://[^\s/@]*@", rb"://(?=[\w.%~+=-]*\d|[A-Za-z]{20})([\w.%~+=-]{12,}+)@"),
    Shape(
        (b"?", b"&"),
        rb"(?i)[?&;]%b=" % _SIGNED_PARAMETERS,
        rb"""(?i)(?:[?&]|&amp;)%b=([^\s&"'<>()\[\]\\,;]++)""" % _SIGNED_PARAMETERS,
    ),
    Shape(
        (b"accountkey=", b"sharedaccesskey="),
        rb"(?:Account|SharedAccess)Key=",
        rb"(?:Account|SharedAccess)Key=([\w+/=]{16,}+)",
    ),
    # After a known scheme, anything but a word of prose; with no scheme, something generated.
    Shape(
        (b"authorization",),
        rb"(?i)authorization" + _AFTER_HEADER,
        rb"(?i)authorization%b(?:(?:bearer|basic|token|negotiate|ntlm|apikey) ++"
        rb"(?!(?-i:[a-z]{1,14}) [a-z(]|token\b))([\w.~+/=:-]++)" % _HEADER_VALUE,
    ),
    Shape(
        (b"authorization",),
        rb"(?i)authorization" + _AFTER_HEADER,
        rb"(?i)(?<!\w)authorization%b(?=[a-z]*+\d)([\w.~+/=-]{16,}+)" % _HEADER_VALUE,
    ),
    Shape(
        (b"bearer ",),
        rb"(?i)bearer ",
        rb"(?i)\bbearer ++(?=[a-z._~+/-]{0,40}+\d|[a-z]{24})([\w.~+/-]{12,}+=*+)",
    ),
    Shape(
        (b"cookie",),
        rb"(?i)cookie" + _AFTER_HEADER,
        rb"""(?i)\bcookie%b([\w.-]{1,100}+=(?:"[^\s"]*+"|[^"'\\\r])*+)""" % _HEADER_VALUE,
    ),
    Shape(
        (b"curl ",),
        rb"curl .*(?:-u|--user)",
        rb"""\s(?:-u|--user)[ =]["']?[\w.@$-]*+:(?!\d++\b)([^\s"']++)""",
    ),
    Shape(
        (b"login ", b"sshpass "),
        rb"(?:login|sshpass) (?:.* )?-p ",
        rb"""(?:login|sshpass) (?:\S{1,200}+ ){0,6}?-p ["']?(?!-)([^\s"']++)""",
    ),
)


def find(line: bytes) -> Iterator[Span]:
    lowered = line.lower()
    tried = {shape: None for cue, shape in _BY_CUE if cue in lowered}
    for shape in tried:
        for match in re.finditer(shape.pattern, line):
            secret = match.lastindex or 0
            if not is_placeholder(match[secret]):
                yield match.span(secret)


_BY_CUE = [(cue, shape) for shape in SHAPES for cue in shape.cues]
