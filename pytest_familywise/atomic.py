"""Writing a file so that a reader, or a kill, never meets half of it."""

import os
from collections.abc import Iterable
from pathlib import Path

_BUFFER = 2**18


def replace_file(path: Path, pieces: Iterable[str], durable: bool = False) -> None:
    """With `durable`, a power cut cannot damage it either. Raises OSError."""
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced.
        path.write_bytes("".join(pieces).encode())
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("w", _BUFFER, "utf-8", newline="") as file:
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
