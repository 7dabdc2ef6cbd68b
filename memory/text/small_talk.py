"""Greetings and thanks, which are not worth a memory or a search."""

import re

from memory.text.words import terms

_PLEASANTRIES = frozenset(
    terms(
        """hi hey hello thanks thank ok okay yes yeah sure great good nice cool wow awesome amazing
        please sorry bye welcome glad sounds really well oh lol haha noted got see let know course
        certainly happy help hear totally definitely morning evening night goodbye cheers perfect
        hallo danke guten morgen tschüss ja bitte hola gracias buenos días adiós vale sí bonjour
        salut merci oui ciao grazie olá obrigado obrigada привет спасибо пока да хорошо
        你好 谢谢 好的 再见 こんにちは ありがとう 안녕하세요 감사합니다"""
    )
)
GREETING = re.compile(
    r"(?i)\bhow(?:['’]s| is| are| have) (?:it going|things|you(?: doing| been)?)(?: today)?\b"
    r"|\bwhat['’]s (?:up|new)\b"
)
_ASKS_ABOUT_THEMSELVES = re.compile(r"(?i)\b(?:wh\w+|how)\b[^.!]{0,80}\b(?:I|my|me|we|our)\b")


def is_small_talk(text: str) -> bool:
    """Not "What is my course?", although that has only such words too."""
    return not _ASKS_ABOUT_THEMSELVES.search(text[:2000]) and _PLEASANTRIES.issuperset(
        terms(GREETING.sub("", text[:2000]))
    )
