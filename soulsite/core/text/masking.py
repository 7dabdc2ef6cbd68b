"""Hides keys and passwords before text reaches a memory, an index, a log or a model."""

import re

MASK = "[secret]"

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|pwd|\bpw)"
_KEY = r"(?:(?:api|access|secret|private|licen[sc]e)[ _-]?key|secret|token)"
# Between a name and its value: quotes, Markdown's bold, spaces, and ":", "=" or "=>".
_ASSIGNED = r"[\"'*]{0,3}[ \t]{0,20}(?:=>|[:=])\*{0,2}\s{0,20}"
_OF_WHAT = r"(?: (?:for|to|on) (?:(?! and )[\w .'-]){1,40}?)?"
_IS = rf"(?:{_OF_WHAT} (?:is now|is|was|will be):?|['’]s| for [\w .'-]{{1,40}}:) "
_SAID = rf"(?:{_IS}|{_OF_WHAT} to:? )"
_END = r"(?=[.,;)]?(?:[\s\"'`]|$))"
_CHAR = r"[^\s\"'`]"
# With a digit or a symbol before its end, unlike "wrong" in "my password is wrong".
_ODD = rf"(?={_CHAR}{{0,200}}?(?:\d|[_@#$%^&+=/!~]{_CHAR})){_CHAR}{{4,200}}?{_END}"
# One word that ends the sentence, unlike "Apple" in "my password is Apple's problem".
_CAPITALISED = r"[A-Z][A-Za-z]{3,60}[!?]*(?=[.,;]?(?:\n|$)|[.,;] | (?:and|but|for|so) |(?<=[!?]) )"
# Four words or more that make no sentence, unlike "too hard to remember".
_GRAMMAR = (
    "a|an|the|to|of|in|on|at|for|from|with|and|but|or|not|no|is|it|i|my|your|too|so|very|now|still"
    r"|again|always|never|every|that|this|same|as|be|by|than|\w+ly|\w{3,}(?:ing|ed)"
)
_PASSPHRASE = rf"(?i:(?!(?:{_GRAMMAR})\b)[a-z]{{2,20}}[ -]?\b){{4,12}}(?=[.,;!]|\n|$)"
# Long, with letters and digits, unlike "24-hour" in "the secret is 24-hour proofing".
_RANDOM = rf"(?={_CHAR}{{0,200}}\d)(?={_CHAR}{{0,200}}[A-Za-z]){_CHAR}{{12,500}}?{_END}"
# Other languages get no grammar. Near their word for it, a mix of letters and digits is hidden.
_ELSEWHERE = (
    "passwort kennwort contraseña wachtwoord lösenord passord adgangskode salasana hasło jelszó "
    "şifre пароль パスワード 密码 密碼 비밀번호"
)
_NEAR = rf"(?:{_ELSEWHERE.replace(' ', '|')}|mot de passe|\b(?:senha|heslo)\b)"
_TYPED = r"[^\s\"'`\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"
_WITH_DIGIT = rf"(?P<secret>(?={_TYPED}{{0,99}}\d){_TYPED}{{6,100}}?)(?=[.,;)]?(?!{_TYPED}))"
_MIXED = rf"(?<!{_TYPED})(?={_TYPED}{{0,99}}[a-z]){_WITH_DIGIT}"
# In code, what follows such a name is often a call, a type or a path.
_CODE = re.compile(
    r"[a-z_]+[._][\w.]*\(|(?:None|null|undefined|true|false|str|string|String)\b|[~.]?/[a-z]+/"
)

# Each pattern marks the part to hide as the group `secret`, and comes with the words of which the
# text must hold one, because looking for a word is far quicker than trying the pattern.
# They are compiled when first needed, which spares every start that work.
_RULES = [
    (cues.split(), pattern)
    for cues, pattern in (
        (
            "-----begin",
            r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----"
            r"(?:.{0,8000}?-----END [A-Z ]{0,60}-----|(?:(?:[\r\n]+|\\n| (?=\S{40}))[\w+/=]+)+))",
        ),
        (
            "_ sk- glpat- xox akia asia aiza eyj",
            r"(?<![\w-])(?P<secret>gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
            r"|soul_[\w-]{43}"
            r"|sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|xox[abeprs]-[\w-]{10,}"
            r"|(?:hf|npm|gsk)_[A-Za-z0-9]{25,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}"
            r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        ),
        (":aa", r"(?<!\d)(?P<secret>\d{8,10}:AA[\w-]{30,})"),
        ("://", r"://[^\s:/@]{0,100}:(?!\d+[?#])(?P<secret>[^\s/]{1,200})@"),
        ("curl", r" (?:-u|--user) [\"']?[^\s:]{1,100}:(?P<secret>[^\s\"']{3,200})"),
        ("bearer basic", rf"(?:\bBearer|: Basic) (?P<secret>{_RANDOM})"),
        (
            "passw passp passc pw",
            rf"(?i){_PASSWORD}(?:{_ASSIGNED}|{_SAID}| (?=[a-z]+\d))`?(?P<secret>{_ODD})",
        ),
        (
            "passw passp passc pw",
            # Plain words need a plainer lead than "gave the password to" or "who knows my…".
            rf"(?i:(?<!knows my )(?<!knows the ){_PASSWORD}(?:{_ASSIGNED}|{_IS})"
            rf"|\b(?:chang|reset|set|updat)\w* (?:\w+ ){{0,2}}{_PASSWORD}{_OF_WHAT} to )"
            rf"(?P<secret>{_CAPITALISED}|{_PASSPHRASE})",
        ),
        ("secret token key", rf"(?i){_KEY}(?:{_ASSIGNED}|{_SAID}| )[\"'`]?(?P<secret>{_RANDOM})"),
        (
            "passw passp passc pw secret token key",
            rf"(?i)(?:(?:{_PASSWORD}|{_KEY}){_ASSIGNED}|{_PASSWORD}{_SAID})"
            r"(?P<quote>[\"'`])(?P<secret>[^\"'`\n]{4,200})(?P=quote)",
        ),
        *(
            (f"{_ELSEWHERE} passe senha heslo clave parola", f"(?i){pattern}")
            for pattern in (
                rf"{_NEAR}[^.!?。\n]{{0,40}}{_MIXED}",
                rf"{_NEAR}[^.!?。\n]{{0,40}}?{_MIXED}",
                rf"(?:{_NEAR}(?: \w{{1,6}})?|\b(?:clave|parola)(?: es|(?=:)))"
                rf"[:：是は\s]{{1,3}}{_WITH_DIGIT}",
            )
        ),
        ("•", r"(?P<secret>•{4,})"),  # What `blank_out` has left.
        # An assignment that fills its line, or is in capitals, hides even a plain word.
        ("passw", rf"(?im)pass(?:word|wd)(?:=|{_ASSIGNED}(?=\w+$))(?P<secret>[^\s\"'`&;*]{{4,}})"),
        (
            "secret token _key",
            r"(?:SECRET|_TOKEN|_KEY)(?! = [a-z_]+\b) ?= ?(?!\d+\b)"
            r"(?P<secret>[\w/+-]{8,})(?![.(\[\w])",
        ),
    )
]
_MAX_LEAD = 50
_CUES = {cue for cues, _ in _RULES for cue in cues}


def mask(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with its secrets hidden, even one that the cut passes through."""
    end = len(text) if end is None else end
    # No secret is longer than this, so a part of a huge message need not search all of it.
    offset = max(0, start - 8000)
    text, start, end = text[offset : end + 8000], start - offset, end - offset
    pieces: list[str] = []
    position = start
    for first, last in _secret_spans(text):
        if last <= position or first >= end:
            continue
        if first >= position or not pieces:
            pieces += [text[position:first], MASK]
        position = last
    return "".join([*pieces, text[position:end]])


def blank_out(text: str) -> str:
    """Hide the secrets but keep the length, so that places in the text still hold."""
    for first, last in _secret_spans(text):
        text = text[:first] + "•" * (last - first) + text[last:]
    return text


def _secret_spans(text: str) -> list[tuple[int, int]]:
    lowered = text.lower()
    if not (present := set(filter(lowered.__contains__, _CUES))):
        return []
    spans: list[tuple[int, int]] = []
    for cues, pattern in _RULES:
        if places := [lowered.find(cue) for cue in present.intersection(cues)]:
            # No match begins far ahead of its cue, unless lower case has moved the text along.
            start = max(min(places) - _MAX_LEAD, 0) if len(lowered) == len(text) else 0
            spans += (found.span("secret") for found in re.compile(pattern).finditer(text, start))
    return sorted(s for s in spans if not (text.startswith(MASK, s[0]) or _CODE.match(text, s[0])))
