"""Specs and Methods as the plain data that a Plan carries."""

from typing import Any

from ..stats.cells import pooled_atoms
from .kinds import Kind
from .methods import Method
from .spec import Spec


def plain_spec(spec: Spec, method: Method | None) -> dict[str, Any]:
    plain = {"effect": spec.effect, "n": spec.n, "power": spec.power, **spec.options}
    plain["checks"] = spec.checks
    if isinstance(spec.test, Kind):
        plain["test"] = spec.test.name
    elif spec.test is not None:
        plain["test"] = str(getattr(spec.test, "__name__", "custom"))
    if method and method.dist_text:
        plain["dist"], plain["detect"] = method.dist_text, list(method.detect_texts) or None
    return {name: value for name, value in plain.items() if value is not None}


def method_fields(method: Method, effect: float | None) -> dict[str, Any]:
    test = method.targets[0].test
    kind, noun = (
        (test.name, test.effect_noun) if isinstance(test, Kind) else ("custom", "an effect")
    )
    aim = " or ".join(method.detect_texts) or (effect and f"{noun} of {effect:.3g}")
    fields = {"kind": kind, "effect": effect, "aim": aim, "cells": method.cells}
    if method.law and method.edges is not None:
        fields["pooled_outcomes"] = pooled_atoms(method.law, method.edges).size
    return fields
