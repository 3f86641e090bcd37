"""Which files this process has open. POSIX locks belong to a process and a file, whoever opened it."""

import os
from contextlib import suppress
from pathlib import Path

FileId = tuple[int, int]


def file_id(file: Path | int) -> FileId | None:
    """None if there is no such file or descriptor."""
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def open_files() -> dict[int, FileId]:
    """By descriptor. Empty where the system does not list them."""
    with suppress(OSError):
        numbers = [int(entry.name) for entry in Path("/dev/fd").iterdir()]
        return {number: file for number in numbers if (file := file_id(number))}
    return {}
