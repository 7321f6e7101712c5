"""Reading the `familywise` markers of a run, and planning them together."""

from collections.abc import Sequence
from dataclasses import replace

import pytest

from ..model.distributions import is_function
from ..model.errors import Problem
from ..model.methods import Method, methods_for
from ..model.planner import Request, plan_family
from ..model.quiet import quiet
from ..model.settings import Settings
from ..model.spec import Spec, parse_spec
from . import legacy
from .marks import closest_mark
from .member import MEMBER, Member
from .signature import Signature, own_parameters, read_signature

Problems = dict[pytest.Item, list[str]]


class _Reader:
    """Works out each thing once, however many parametrized tests share it."""

    def __init__(self) -> None:
        self._specs: dict[int, Spec] = {}
        self._methods: dict[Spec, tuple[Method, ...]] = {}
        self._signatures: dict[tuple[int, Spec], Signature] = {}

    def read(self, item: pytest.Function) -> tuple[Request, Signature]:
        """Raises Problem."""
        if getattr(item.obj, "is_hypothesis_test", False):
            raise Problem(
                "Hypothesis hunts for the input that fails, which voids any p-value; "
                "use pytest.mark.parametrize instead"
            )
        spec = declared = self._spec(item)
        found: list[str] = []
        try:
            methods = self._methods_of(item, spec)
        except Problem as problem:
            # Parameters that are skipped, or an empty set of them, need no valid dist.
            found += () if item.get_closest_marker("skip") else problem.args
            spec, methods = Spec(), ()
        try:
            signature = self._signature(item, declared)
        except Problem as problem:
            found += problem.args
        if found:
            raise Problem(*found)
        signature = signature if spec is declared else replace(signature, size_name=None)
        sizes_itself = legacy.sizes_itself(item)
        once = _why_once(spec, signature, sizes_itself or legacy.reports_pvalue(item))
        return Request(item.nodeid, spec, methods, once, sizes_itself), signature

    def _spec(self, item: pytest.Function) -> Spec:
        mark = closest_mark(item, "familywise")
        assert mark is not None
        if id(mark) not in self._specs:
            self._specs[id(mark)] = parse_spec(mark.args, mark.kwargs)
        return self._specs[id(mark)]

    def _methods_of(self, item: pytest.Function, spec: Spec) -> tuple[Method, ...]:
        if spec in self._methods:
            return self._methods[spec]
        methods = methods_for(spec, own_parameters(item))
        bugs = spec.detect if isinstance(spec.detect, list | tuple) else [spec.detect]
        if not any(map(is_function, [spec.dist, *bugs])):
            self._methods[spec] = methods
        return methods

    def _signature(self, item: pytest.Function, spec: Spec) -> Signature:
        key = id(item._fixtureinfo), spec
        if key not in self._signatures:
            self._signatures[key] = read_signature(item, spec.argname, spec.passes_n)
        return self._signatures[key]


def _why_once(spec: Spec, signature: Signature, is_legacy: bool) -> str | None:
    if is_legacy:
        return "it uses the 0.1.1 fixtures"
    if not spec.asks_for_size:
        return "its n is fixed" if spec.n else "it has no size"
    if signature.dependent_fixture:
        return f"its fixture {signature.dependent_fixture!r} depends on n or rng"
    return None


def enrol_family(items: Sequence[pytest.Function], settings: Settings, problems: Problems) -> None:
    reader = _Reader()
    read: list[tuple[Request, Signature] | None] = []
    with quiet():
        for item in items:
            try:
                read.append(reader.read(item))
            except Problem as problem:
                problems[item].extend(problem.args)
                read.append(None)
    # Faulty tests keep their place, so that the others' problems are the real ones.
    requests = [entry[0] if entry else Request("", Spec()) for entry in read]
    planned = plan_family(requests, settings)
    for position, (item, entry, result) in enumerate(zip(items, read, planned, strict=True)):
        if isinstance(result, Problem):
            problems[item].extend(result.args)
        elif entry:
            request, signature = entry
            chosen = len(request.methods) > 1
            item.stash[MEMBER] = Member(
                position, signature, result.plan, result.method, method_was_chosen=chosen
            )
