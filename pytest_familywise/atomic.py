"""Writing reports and baselines so that neither a reader nor a kill meets half a file."""

import errno
import hashlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

_Value = TypeVar("_Value")
_TRIES, _PAUSE = 60, 0.05
_LOCK_SECONDS = 60
_MOST_LINKS = 40
_DESCRIPTOR = re.compile(r"/(?:dev|proc/\d+)/fd/(\d+)")


def file_name(nodeid: str, suffix: str, copy: int = 1) -> str:
    """Return a name that is safe on every file system, and distinct for distinct tests."""
    digest = hashlib.sha256(ascii((nodeid, copy)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', nodeid)[-100:].strip('-')}-{digest}{suffix}"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from updating the file meanwhile, and leave no lock file behind."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(f"{target}.lock", timeout=_LOCK_SECONDS):
            yield
    else:
        import fcntl

        # The file itself is replaced at each save, so the lock is on its folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device or an open descriptor, which cannot be replaced.

    /dev/stdout is a stream even if the shell has sent it to a file.
    """
    is_special = path.exists() and not (path.is_file() or path.is_dir())
    return is_special or _descriptor(path) is not None


def check_writable(path: Path) -> None:
    """Make the file if it is missing, and raise OSError if it cannot be written."""
    if not is_stream(path):
        append_file(path, "")
    # Opening a pipe would wait for its reader, and closing it would send that reader away.
    elif not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is not open for writing")


def append_file(path: Path, text: str) -> None:
    """Add the text to a file or a stream. Raises OSError."""
    descriptor = _descriptor(path)
    if descriptor is not None:
        # Opened anew, it would have its own position in the file, and the two would overwrite.
        sys.stdout.flush()
        file = os.fdopen(os.dup(descriptor), "wb")
    elif path.is_fifo():
        file = os.fdopen(_patiently(lambda: _open_pipe(path), BrokenPipeError), "wb")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
    with file:
        file.write(text.encode())


def replace_file(path: Path, text: str, durable: bool = False) -> None:
    """Replace the file's text at one stroke, and keep its mode. Raises OSError.

    With `durable`, a power cut cannot damage it either. A stream is simply written to.
    """
    if is_stream(path):
        append_file(path, text)
        return
    target, data = Path(os.path.realpath(path)), text.encode()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Windows refuses while another program holds the file, and another run may remove our draft.
    _patiently(lambda: _swap_in(target, data, durable), PermissionError, FileNotFoundError)
    _remove_drafts(target)


def _swap_in(target: Path, data: bytes, durable: bool) -> None:
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.draft")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _remove_drafts(target: Path) -> None:
    """Clear up after any run that was killed in the middle of a write."""
    pattern = re.compile(rf"\.{re.escape(target.name)}\.[0-9a-f]{{8}}\.draft")
    with suppress(OSError):
        for name in filter(pattern.fullmatch, os.listdir(target.parent)):
            target.with_name(name).unlink()


def _descriptor(path: Path) -> int | None:
    """Return the descriptor of ours that the path stands for, such as 1 for /dev/stdout."""
    for _ in range(_MOST_LINKS):
        match = _DESCRIPTOR.fullmatch(f"{os.path.realpath(path.parent)}/{path.name}")
        if match and os.path.samefile(path.parent, "/dev/fd"):
            return int(match[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _open_pipe(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:
            raise BrokenPipeError("no program is reading this pipe") from None
        raise
    os.set_blocking(descriptor, True)
    return descriptor


def _patiently(action: Callable[[], _Value], *passing: type[OSError]) -> _Value:
    """Return what the action does, trying it for three seconds while it raises those errors."""
    for _ in range(_TRIES):
        with suppress(*passing):
            return action()
        # A test may have mocked time.sleep.
        threading.Event().wait(_PAUSE)
    return action()
