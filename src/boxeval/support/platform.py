"""What differs on Windows. No other module asks which system this is."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable
from typing import IO, Any

if sys.platform == "win32":
    import msvcrt

    def handle_of(file: IO[Any]) -> int:
        """The core may use another C runtime than Python's, with other file descriptors."""
        return msvcrt.get_osfhandle(file.fileno())

    def around_fork(before: Callable[[], None], after: Callable[[], None]) -> None:
        """There is no fork."""

    def is_broken_pipe(error: OSError) -> bool:
        return isinstance(error, BrokenPipeError) or (
            error.errno == errno.EINVAL and error.filename is None
        )

else:

    def handle_of(file: IO[Any]) -> int:
        return file.fileno()

    def around_fork(before: Callable[[], None], after: Callable[[], None]) -> None:
        os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)

    def is_broken_pipe(error: OSError) -> bool:
        return error.errno == errno.EPIPE
