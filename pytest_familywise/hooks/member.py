"""A marked test, ready to run."""

from typing import TYPE_CHECKING, NamedTuple

import pytest

from ..model.gate import Gate
from ..model.plan import Plan
from .signature import Signature

if TYPE_CHECKING:
    from ..model.methods import Method


class Member(NamedTuple):
    # Tells tests apart in reports, where node ids can repeat.
    position: int
    signature: Signature
    # A family test has a plan, and a `repeated` test a gate.
    plan: Plan | None = None
    method: "Method | None" = None
    gate: Gate | None = None
    # Whether replay must name the method, because the level had a say in it.
    method_was_chosen: bool = False


MEMBER = pytest.StashKey[Member]()


def names_in_file(item: pytest.Item) -> list[str]:
    """The parts of the node id after its path, free of what plugins such as xdist append."""
    chain = item.listchain()
    start = max(i for i, node in enumerate(chain) if isinstance(node, pytest.File))
    return [node.name for node in chain[start + 1 :]]
