"""The built-in engine: keeps the informative sentences, says who said them, and resolves dates."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from memory.distil.by_model import with_dates
from memory.distil.draft import Draft
from memory.text import claims, dates
from memory.text.corrections import may_be_a_home, with_names
from memory.text.transcript import Line
from memory.text.words import IN_PHRASE, PHRASE_END, sentences, terms, with_capital_i
from soulsite.core.text.formatting import shorten

MIN_KEPT_CHARS = 350
KEPT_SHARE = 0.3
MAX_SENTENCE_CHARS = 400

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MARKUP = re.compile(r"^\s*(?:#+|[-*>]|\d+\.)\s+|\*\*|^\|.*", re.MULTILINE)
_ABOUT_SELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-Z]\w+|\d+")
_PLEASANTRIES = frozenset(
    terms(
        """hi hey hello thanks thank ok okay yes yeah sure great good nice cool wow awesome amazing
        please sorry bye welcome glad sounds really well oh lol haha noted got see let know course
        certainly happy help hear totally definitely"""
    )
)
_FEELINGS = {
    "joy": "thrilled delighted overjoyed excited proud relieved happy grateful",
    "fear": "afraid scared worried anxious nervous terrified dreading",
    "sadness": "sad heartbroken grieving lonely devastated miserable gutted",
    "anger": "angry furious annoyed livid frustrated fuming",
}
_FEELING = re.compile(
    r"(?<!not )(?<!n't )\b(?:{})\b".format(
        "|".join(f"(?P<{name}>{found.replace(' ', '|')})" for name, found in _FEELINGS.items())
    ),
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"\bI(?:['’]m|['’]ve| am| have)? (?:really |also |still |now |just |recently )?"
    r"(live in|work at|work as|work for|moved to|allergic to|love|like|prefer|hate|own|study|teach"
    r"|keep(?! \w+ing)|speak|coach)"
    rf" (?!(?:it|that|this|you|your|how|what|to|the way)\b)({IN_PHRASE}{{2,50}}?)"
    rf"(?={PHRASE_END}| (?:and I|but|because|now|last|yesterday|recently)\b)"
)
_MOVED = re.compile(r"\b(?:relocated|moved house|(?:relocated|moved) from \w+) to ")
_RELATION = re.compile(
    r"\b[Mm]y (sister|brother|mother|father|wife|husband|partner|son|daughter|niece|nephew|friend"
    r"|boss|dentist|doctor|cat|dog)(?: is(?: called| named)?|,)? ((?:Dr\.? )?[A-Z][^\W\d_]+)"
)


# Short, and worth more than most long sentences.
_TRAIT = re.compile(
    r"\bI(?P<verb>['’]m| am| have| got) (?P<trait>vegan|vegetarian|pregnant|diabetic|co?eliac|deaf"
    r"|blind|autistic|dyslexic|sober|retired|married|divorced|engaged|widowed|fired|promoted"
    r"|left-handed|diabetes|asthma|epilepsy|cancer|ADHD|twins)\b"
)


@dataclass(frozen=True)
class _Sentence:
    order: int
    line: Line
    text: str
    score: float


def condense(lines: Sequence[Line]) -> Draft | None:
    """One memory for the lines, or None if they hold no words at all."""
    candidates = _sentences(lines)
    if not candidates:
        return None
    room = max(MIN_KEPT_CHARS, sum(len(line.text) for line in lines) * KEPT_SHARE)
    kept: list[_Sentence] = []
    for sentence in sorted(candidates, key=lambda sentence: -sentence.score):
        if not kept or (sentence.score >= 1 and len(sentence.text) <= room):
            kept.append(sentence)
            room -= len(sentence.text)
    kept.sort(key=lambda sentence: sentence.order)
    by_people = [sentence for sentence in kept if not sentence.line.is_persona]
    feeling = _FEELING.search(" ".join(sentence.text for sentence in by_people))
    ahead = [
        (day, sentence)
        for sentence in kept
        for day in dates.mentioned(sentence.text)
        if sentence.line.said_at and day > sentence.line.said_at.date()
    ]
    return Draft(
        text=_quoted(kept),
        facts=list(
            dict.fromkeys(fact for s in by_people for fact in facts_in(s.text, s.line.name))
        ),
        emotion=(feeling.lastgroup or "") if feeling else "",
        upcoming_until=max((day for day, _ in ahead), default=None),
        upcoming=_quoted(dict.fromkeys(sentence for _, sentence in ahead)),
        cites=list(dict.fromkeys(sentence.line for sentence in kept)),
    )


def is_small_talk(lines: Sequence[Line]) -> bool:
    """Nothing but greetings and thanks, which is not worth a model's time."""
    return not {term for line in lines for term in terms(line.text)} - _PLEASANTRIES


def tells_something(lines: Sequence[Line]) -> bool:
    """A question with no answer does not."""
    return any(s.score >= 1 and not s.text.endswith("?") for s in _sentences(lines))


def gist(lines: Sequence[Line]) -> str:
    """The one or two most informative sentences that people said, quoted."""
    spoken = [replace(line, text=line.text[:600]) for line in lines if not line.is_persona]
    best = sorted(_sentences(spoken[:12]), key=lambda sentence: -sentence.score)[:2]
    return _quoted(sorted((s for s in best if s.score >= 1), key=lambda s: s.order))


def _quoted(kept: Iterable[_Sentence]) -> str:
    return claims.write(claims.Sentence(sentence.text, sentence.line.speaker) for sentence in kept)


def _sentences(lines: Sequence[Line]) -> list[_Sentence]:
    found: list[_Sentence] = []
    for at, line in enumerate(lines):
        text = with_dates(line).text
        prose = sentences(_MARKUP.sub("", _CODE.sub("", text))) or sentences(text)[:1]
        for place, sentence in enumerate(prose):
            short = shorten(sentence, MAX_SENTENCE_CHARS)
            if short.islower():
                short = with_names(short, "\n".join(reply.text for reply in lines[at + 1 : at + 3]))
            found.append(_Sentence(len(found), line, short, _score(short, line, place)))
    return found


def _score(sentence: str, line: Line, place: int) -> float:
    """About 1 for a sentence that is just worth keeping."""
    content, sentence = set(terms(sentence)) - _PLEASANTRIES, with_capital_i(sentence)
    if not line.is_persona and _TRAIT.search(sentence):
        return 3
    if len(content) < 2 and not any(map(str.isdigit, content)):
        return len(content) / 10
    score = min(len(content), 10) / 4 + min(len(_NAME_OR_NUMBER.findall(sentence)), 3) * 0.4
    if line.is_persona:
        # A reply matters less than what the person said, and its opening matters most.
        return score * (0.2 if sentence.endswith(("?", ":")) else 0.6) / (1 + place / 8)
    if _ABOUT_SELF.search(sentence):
        score += 1.5
    return score + (0 if sentence.endswith("?") else 0.5)


def facts_in(sentence: str, name: str) -> list[str]:
    """What the speaker of this name states in it."""
    text = _MOVED.sub("moved to ", with_capital_i(sentence).replace("|", "/"))
    if text.endswith("?"):
        return []
    statements = [
        (_third_person(verb), thing)
        for verb, thing in _STATEMENT.findall(text)
        if verb != "moved to" or may_be_a_home(thing)
    ]
    relations = [(f"has {relation}", who) for relation, who in _RELATION.findall(text)]
    verbs = {" have": "has", " got": "got"}
    statements += [(verbs.get(verb, "is"), trait) for verb, trait in _TRAIT.findall(text)]
    return [f"{name}|{verb}|{thing.strip()}" for verb, thing in statements + relations]


def _third_person(phrase: str) -> str:
    verb, *rest = phrase.split()
    irregular = {
        "moved": "moved",
        "allergic": "is allergic",
        "study": "studies",
        "teach": "teaches",
        "coach": "coaches",
    }
    return " ".join([irregular.get(verb, verb + "s"), *rest])
