"""Turns bytes into text as people really save it, and text into what a database can hold."""

import re

import chardet

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "cp1251", "cp932", "gb18030"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def detect_encoding(data: bytes) -> str:
    # For one stray byte, chardet would read all of a UTF-8 file as a code page.
    text = data.decode(errors="replace")
    if len(text) - len(text.encode("ascii", "ignore")) > 3 * text.count("\ufffd"):
        return "utf-8-sig" if text[0] == "\ufeff" else "utf-8"
    found = chardet.detect(
        data, include_encodings=ENCODINGS, max_bytes=len(data) or 1, compat_names=False
    )["encoding"]
    return "utf-8" if found in {None, "ascii"} else str(found)


def decode(data: bytes) -> str:
    return data.decode(detect_encoding(data), "replace")


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """The text without what PostgreSQL and UTF-8 refuse: NUL and halves of surrogate pairs."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
