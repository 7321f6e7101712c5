"""The arguments that select one test, also where pytest cannot parse its node id."""

import os
from pathlib import Path, PurePosixPath

import pytest


def names_in_file(item: pytest.Item) -> list[str]:
    """The parts of the node id after its path, free of what plugins such as xdist append."""
    names = []
    for node in item.iter_parents():
        if isinstance(node, pytest.File):
            break
        names.append(node.name)
    return names[::-1]


def arguments_selecting(item: pytest.Item) -> list[str]:
    path, names = _typed_path(item.path, item.config), names_in_file(item)
    parts = [path, *names[:-1], names[-1].partition("[")[0]]
    if all(map(_is_plain, parts)):
        return [_address(item)]
    places = (path, *map(str, PurePosixPath(path).parents))
    return [_as_path(next(filter(_is_plain, places))), f"--familywise-only={_address(item)}"]


class OnlyOneTest:
    """The hooks behind `--familywise-only`."""

    def __init__(self, address: str) -> None:
        self.address = address

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        # An import error in an unrelated file would stop the replay.
        path = _typed_path(collection_path, config)
        return None if self.address.startswith((f"{path}/", f"{path}::")) else True

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        config.hook.pytest_deselected(items=[i for i in items if _address(i) != self.address])
        items[:] = [item for item in items if _address(item) == self.address]


def _is_plain(part: str) -> bool:
    # pytest splits an argument at each :: up to the first [.
    return "[" not in part and "::" not in part


def _address(item: pytest.Item) -> str:
    return "::".join([_typed_path(item.path, item.config), *names_in_file(item)])


def _typed_path(path: Path, config: pytest.Config) -> str:
    try:
        return _as_path(os.path.relpath(path, config.invocation_params.dir).replace(os.sep, "/"))
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def _as_path(text: str) -> str:
    # pytest would read a leading - as a flag, and a leading @ as a file of arguments.
    return ("./" if text[0] in "-@" else "") + text
