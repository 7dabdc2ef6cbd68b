"""How a text file is stored, so that a save can keep it that way."""

from dataclasses import dataclass
from typing import Self

from soulsite.core.text.encoding import decode, sniff_encoding


@dataclass(frozen=True)
class FileFormat:
    encoding: str = "utf-8"
    has_mark: bool = False
    line_end: str = "\n"
    mode: int | None = None

    @classmethod
    def of(cls, data: bytes, mode: int | None) -> Self:
        text, (encoding, mark) = decode(data), sniff_encoding(data)
        if encoding == "utf-8" and not mark and text.encode("cp1252", "ignore") == data:
            encoding = "utf-8" if data.isascii() else "cp1252"
        crlf = text.count("\r\n")
        ends = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
        return cls(encoding, bool(mark), max(ends, key=ends.__getitem__), mode)

    def encode(self, text: str) -> bytes:
        text = "\ufeff" * self.has_mark + text.replace("\n", self.line_end)
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode()  # Windows-1252 cannot hold what was added.
