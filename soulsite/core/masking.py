"""Hides keys and passwords before text reaches a memory, an index, a log or a model."""

import re

MASK = "[secret]"

_NAME = r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|api[ _-]?key|(?:access|secret)[ _-]?key)"
# A value that has a digit or a symbol before its end, unlike "wrong" in "my password is wrong".
_ODD_VALUE = r"(?=[^\s\"'`]{0,200}?(?:\d|[_@#$%^&*+=/!~]\S))[^\s\"'`]{4,}?(?=[.,;)]?(?:[\s\"'`]|$))"

# Each pattern marks the part to hide as the group `secret`, and comes with the words of which the
# text must hold one, because looking for a word is far quicker than trying the pattern.
_RULES = [
    (cues, re.compile(pattern))
    for cues, pattern in (
        (
            ("private key",),
            r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?"
            r"(?:-----END [A-Z ]*-----|\Z))",
        ),
        (
            ("_", "-", "akia", "asia", "aiza", "eyj"),
            r"\b(?P<secret>gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
            r"|sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|xox[abeprs]-[\w-]{10,}"
            r"|(?:hf|npm|gsk)_[A-Za-z0-9]{25,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}"
            r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        ),
        ((":aa",), r"(?<!\d)(?P<secret>\d{8,10}:AA[\w-]{30,})"),
        (("://",), r"://[^\s:/@]{0,100}:(?P<secret>[^\s/]{1,200})@"),
        (("bearer", "basic"), rf"\b(?:Bearer|: Basic) (?=\S{{12}})(?P<secret>{_ODD_VALUE})"),
        (
            ("pass", "pwd", "secret", "token", "key"),
            rf"(?i){_NAME}[\"']?(?: (?:for|to|on) [\w .'-]{{1,40}}?)?"
            rf"(?: ?[:=] ?| (?:is|was|is now|to):? )[\"'`]?(?P<secret>{_ODD_VALUE})",
        ),
        (
            ("pass",),
            r"(?i)pass(?:word|wd|phrase)[\"']?(?: ?[:=] ?| is )"
            r"[\"'`](?P<secret>[^\"'`\n]{3,100})[\"'`]",
        ),
        (("pass",), r"(?im)pass(?:word|wd)(?:=|: (?=\S+$))(?P<secret>[^\s\"'`&;]{4,})"),
    )
]


def mask(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with its secrets hidden, even one that the cut passes through."""
    end = len(text) if end is None else end
    lowered = text.lower()
    spans = sorted(
        found.span("secret")
        for cues, pattern in _RULES
        if any(cue in lowered for cue in cues)
        for found in pattern.finditer(text)
    )
    pieces: list[str] = []
    position = start
    for first, last in spans:
        if last <= position or first >= end:
            continue
        if first >= position or not pieces:
            pieces += [text[position:first], MASK]
        position = last
    return "".join([*pieces, text[position:end]])
