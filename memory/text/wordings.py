"""Finds given sentences in text that has no link to them, such as a file or a title."""

import re
from collections import defaultdict
from collections.abc import Iterable

from memory.text.words import sentences, terms, words

MIN_WORDS = 3
ALIKE_SHARE = 0.7
_ADDED = re.compile(r" \(\d{4}-\d\d-\d\d\)|^[^“\n]{0,220} said(?: on [\d-]{10})?: “")
_QUOTE_ENDS = re.compile("” ")


class Wordings:
    def __init__(self, texts: Iterable[str]) -> None:
        self._by_opening: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        self._by_term: dict[str, list[set[str]]] = defaultdict(list)
        parts = (_ADDED.sub("", part) for text in texts for part in _QUOTE_ENDS.split(text))
        for part in dict.fromkeys(parts):
            found = sentences(part)
            for sentence in found:
                if len(said := words(sentence)) >= (MIN_WORDS if found[1:] else MIN_WORDS - 1):
                    self._add(said, set(terms(sentence)))

    def _add(self, said: list[str], meant: set[str]) -> None:
        self._by_opening[tuple(said[:2])].append(said)
        for term in sorted(meant, key=lambda term: (-len(term), term))[:3]:
            self._by_term[term].append(meant)

    def __bool__(self) -> bool:
        return bool(self._by_opening)

    def are_in(self, text: str) -> bool:
        """Word for word, apart from case, spacing and punctuation. Only this may act."""
        found = words(_ADDED.sub("", text)) if self else []
        return any(
            found[at : at + len(said)] == said
            for at in range(len(found) - 1)
            for said in self._by_opening.get((found[at], found[at + 1]), ())
        )

    def resembling(self, text: str) -> list[str]:
        """The sentences that have most of the words of one. This may only suggest."""

        def is_alike(sentence: str) -> bool:
            found = set(terms(sentence))
            near = (meant for term in found for meant in self._by_term.get(term, ()))
            return any(len(meant & found) >= len(meant) * ALIKE_SHARE for meant in near)

        return [one for one in (sentences(text) if self else ()) if is_alike(one)]
