"""Opens a file as UTF-8 bytes, whether it is plain, compressed or in a given encoding."""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boxeval.errors import InputError

NOT_UTF8 = "is not UTF-8 text; set its encoding, such as encoding='utf-16' or encoding='cp1252'"


def is_compressed(name: str) -> bool:
    return name[-3:].lower() == ".gz"


def plain_name(name: str) -> str:
    """Without .gz."""
    return name[:-3] if is_compressed(name) else name


def suffix_of(name: str) -> str:
    """The ending that tells the format, in lower case."""
    name = plain_name(name)
    return name[name.rfind(".") :].lower() if "." in name else ""


class _Recoded(io.RawIOBase):
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._waiting = text, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._waiting or self._text.read(len(buffer)).encode()
        count = min(len(buffer), len(data))
        buffer[:count], self._waiting = data[:count], data[count:]
        return count


@contextmanager
def opened(file: Path, encoding: str | None = None) -> Iterator[Any]:
    import gzip

    try:
        with gzip.open(file) if is_compressed(file.name) else file.open("rb") as stream:
            text = encoding and io.TextIOWrapper(stream, encoding, newline="")
            yield io.BufferedReader(_Recoded(text)) if text else stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{file}: cannot be read as gzip; is it cut short? {error}") from None
    except UnicodeError as error:
        raise InputError(f"{file}: is not text in encoding={encoding!r}: {error}") from None


def read_bytes(file: Path, encoding: str | None, largest: int) -> bytes:
    with opened(file, encoding) as stream:
        data: bytes = stream.read(largest + 1) if file.is_file() else b""
    if len(data) > largest:
        raise InputError(f"{file}: is larger than the limit of {largest >> 20} MiB for this format")
    return data
