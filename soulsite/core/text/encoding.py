"""Reading text as people really save it, and writing small figures for people."""

import codecs
import re

_MARKS = (
    # UTF-32's little-endian mark begins with UTF-16's, so it comes first.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


# Bytes that are not UTF-8 nearly always come from a Windows editor's "ANSI".
LENIENT = "soulsite-lenient"
codecs.register_error(LENIENT, _read_as_windows_1252)


def sniff_encoding(head: bytes) -> tuple[str, bytes]:
    """The encoding of a file that begins with these bytes, and its byte-order mark if any."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, mark
    # UTF-16 without a mark: mostly Latin text has a zero in every other byte.
    even, odd = head[0:512:2], head[1:512:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) <= len(even) / 10:
        return "utf-16-le", b""
    if even.count(0) > len(even) / 2 and odd.count(0) <= len(odd) / 10:
        return "utf-16-be", b""
    return "utf-8", b""


def decode(data: bytes) -> str:
    encoding, mark = sniff_encoding(data)
    return data[len(mark) :].decode(encoding, LENIENT)


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """The text without what PostgreSQL and UTF-8 refuse: NUL and halves of surrogate pairs."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
