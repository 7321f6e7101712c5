"""What a test keeps in pytest's cache from one run to the next."""

import hashlib
from typing import Any

import pytest

from ..collect.command import names_in_file


def _key(item: pytest.Item) -> str:
    # A key becomes a file name, which a node id cannot be.
    name = ascii((item.nodeid.partition("::")[0], names_in_file(item)))
    return "familywise/" + hashlib.sha256(name.encode()).hexdigest()[:32]


def recalled(item: pytest.Item) -> Any:
    cache = getattr(item.config, "cache", None)
    return cache.get(_key(item), None) if cache else None


def keep_for_next_run(item: pytest.Item, value: Any) -> None:
    cache = getattr(item.config, "cache", None)
    if cache and value != recalled(item):
        cache.set(_key(item), value)
