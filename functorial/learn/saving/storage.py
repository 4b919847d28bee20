"""Writing files safely."""

import os
import platform
from pathlib import Path


def write_whole(path: Path, data: bytes, draft: str) -> None:
    """Write a file so that it is either as it was or complete. Writers must take turns.

    The data go first to a hidden file named after ``draft`` and this machine. So what a killed
    process left is used up by the next write.
    """
    partial = path.with_name(f".{draft}.{platform.node()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
