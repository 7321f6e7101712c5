"""Writing a file so that a reader, or a kill, never meets half of it."""

import os
from pathlib import Path


def replace_file(path: Path, text: str, durable: bool = False) -> None:
    """With `durable`, a power cut cannot damage it either. Raises OSError."""
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced.
        path.write_bytes(text.encode())
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(text.encode())
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
