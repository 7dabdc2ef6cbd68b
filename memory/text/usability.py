"""Recognises text that should never be recalled as fact: housekeeping, roleplay, explicit talk.

Each rule needs several signs, because a wrongly excluded memory is worse than a wrongly kept one.
"""

import re

_HOUSEKEEPING_CHAT = re.compile(r"nightly$|diary_merge[:_]|heartbeat$")
_HOUSEKEEPING_TEXT = re.compile(
    r"^(?:[^:\[]{1,40}: )?"
    r"\[(?:self-initiated outreach|g\.r\.i\.l\.l\.o\. (?:outreach|chat observer))\]"
    r"|\[diary consolidation|performed update_diary_entry action"
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_STARRED = re.compile(r"(?<![*\w\\])\*(?=[^\W\d])([^*\n]{2,400})(?<=[^\s\\])\*(?![*\w])")
# A stage direction begins with a verb, or with its subject and then the verb.
_DIRECTION = re.compile(
    r"(?:I|[Ss]he|[Hh]e|[Tt]hey|[Ww]e) [a-z]+ \w"
    r"|(?:[Tt]he \w+ |[A-Z]\w+ |\w+ly )?(?!(?:this|always|was|is|has|does|its|his|yes|as|less)\b)"
    r"[A-Za-z][a-z]+(?<![sui'])s(?:,? [a-z]|$)|[a-z]+ed [a-z]"
)
_OUT_OF_CHARACTER = re.compile(r"[(\[]+ ?ooc\b", re.IGNORECASE)
_EXPLICIT = re.compile(
    r"\b(cock|pussy|clit|cum|orgasm|blowjob|nipple|moan|thrust|naked|horny|aroused|erection|tits)"
    r"(?:s|ed|ing|ming)?\b"
)
_INNOCENT = re.compile(r"cum laude|naked eye|-cum-")
_UNMISTAKABLE = {"cock", "pussy", "clit", "cum", "blowjob", "horny", "tits"}
# Not inside "document". With the word first, a pattern is as quick as looking for it.
_BEGINNINGS = [re.compile(rf"{word}(?<!\w{word})") for word in _UNMISTAKABLE]


def why_unusable(chat_path: str, text: str) -> str:
    """One of "housekeeping", "explicit" and "roleplay", or "" for ordinary conversation."""
    # Looking for a word first is far quicker than trying the patterns.
    lowered = text.lower()
    may_be_chores = "[" in lowered or "update_diary" in lowered
    if _HOUSEKEEPING_CHAT.match(chat_path.strip().lower()) or (
        may_be_chores and _HOUSEKEEPING_TEXT.search(" ".join(lowered.split()))
    ):
        return "housekeeping"
    explicit = set()
    if any(start.search(lowered) for start in _BEGINNINGS):
        explicit = set(_EXPLICIT.findall(_INNOCENT.sub("", " ".join(lowered.split()))))
    if len(explicit) >= 3 and explicit & _UNMISTAKABLE:
        return "explicit"
    return "roleplay" if "*" in text and _is_roleplay(_CODE.sub("", text)) else ""


def _is_roleplay(text: str) -> bool:
    starred = [f for f in _STARRED.finditer(text) if _stands_alone(f) and not _is_title(f[1])]
    directions = [found[1] for found in starred if _DIRECTION.match(found[1])]
    phrases = [found[1] for found in starred if " " in found[1]]
    if not directions or not phrases:
        return False
    share = sum(map(len, phrases)) / len(text)
    if len(starred) == 1:
        return share > 0.5 or bool(_OUT_OF_CHARACTER.search(text))
    return share > (0.05 if len(directions) > 2 else 0.15)


def _is_title(words: str) -> bool:
    first, *rest = words.split()
    return first[0].isupper() and bool(rest) and rest[-1][0].isupper() and len(rest) < 6


def _stands_alone(found: re.Match[str]) -> bool:
    """Emphasis and titles sit inside a sentence. An action stands between sentences."""
    before = found.string[max(0, found.start() - 3) : found.start()].rstrip(" ")
    after = found.string[found.end() : found.end() + 3].lstrip(" ")
    return not (before[-1:].isalnum() and (after[:1].islower() or after[:1] in tuple(",.;?")))
