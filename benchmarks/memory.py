"""A process's memory, as Linux reports it."""

import re
from pathlib import Path


def megabytes(pid: int, field: str) -> float:
    """`field` is VmRSS for what is resident now, or VmHWM for the most that has been."""
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
