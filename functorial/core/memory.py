"""Refusing a job that cannot fit, before it allocates."""

import math
from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

MAX_TENSOR = 2**31 - 1  # positions within a tensor are 32-bit numbers
MEMBERSHIP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_ALWAYS_FITS = 1 << 26  # bytes
# By a line's controller in MEMBERSHIP (none in version 2): the files of a group's limit and of its
# usage, and the line of its ``memory.stat`` with the cached files that the kernel can drop.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def shortfall(numbers: float, itemsize: int, device: torch.device) -> str:
    """Why this many numbers and their gradients do not fit, or nothing if they do."""
    needed = 2 * numbers * itemsize
    if needed < _ALWAYS_FITS:
        return ""
    free = free_bytes(device)
    return f"needs {needed / 1e9:,.3g} GB, and {free / 1e9:.3g} GB is free" if needed > free else ""


def widest_float(device: torch.device) -> torch.dtype:
    """Double precision, on the devices that are sure to have it. Apple's GPUs do not."""
    return torch.float64 if device.type in ("cpu", "cuda") else torch.float32


def free_bytes(device: torch.device) -> float:
    """What this process may still allocate on a device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[1] - torch.cuda.memory_allocated(device)
    return min([psutil.virtual_memory().available, *_free_in_groups()])


def _free_in_groups() -> Iterator[float]:
    """The room in each Linux control group around this process: a container's, or a job's."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", maxsplit=2)
        if controller in _FILES:
            own = Path(path.lstrip("/"))
            for group in own, *own.parents:
                yield _free_in(GROUPS / controller / group, *_FILES[controller])


def _free_in(folder: Path, limit: str, usage: str, droppable: str) -> float:
    try:
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        used = int((folder / usage).read_text()) - int(counts.get(droppable, 0))
        return max(0, int((folder / limit).read_text()) - used)
    except (OSError, ValueError):  # the group is hidden from a container, or its limit is "max"
        return math.inf
