"""How a text file is stored, so that a save can keep it that way."""

from dataclasses import dataclass
from typing import Self

from soulsite.core.text.encoding import decode, detect_encoding

_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")


@dataclass(frozen=True)
class FileFormat:
    encoding: str = "utf-8"
    has_mark: bool = False
    line_end: str = "\n"
    mode: int | None = None

    @classmethod
    def of(cls, data: bytes, mode: int | None) -> Self:
        # Python's "utf-16" would write this machine's byte order, and not the file's.
        marked = next((name for name in _MARKED if data.startswith("\ufeff".encode(name))), "")
        encoding = marked or detect_encoding(data)
        text = data.decode(encoding, "replace")
        crlf = text.count("\r\n")
        ends = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
        return cls(encoding, bool(marked), max(ends, key=ends.__getitem__), mode)

    def encode(self, text: str) -> bytes:
        """As UTF-8, if the text would not read back the same in this encoding."""
        text = text.replace("\n", self.line_end)
        data = ("\ufeff" * self.has_mark + text).encode(self.encoding, "replace")
        return data if decode(data) == text else text.encode()

    def is_exact_for(self, data: bytes) -> bool:
        """Does the text that was read from these bytes give the same bytes again?"""
        return data.decode(self.encoding, "replace").encode(self.encoding, "replace") == data
