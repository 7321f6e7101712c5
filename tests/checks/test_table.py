"""A run imports only the kinds in question, and no marker reads differently for that."""

from itertools import product

import scipy.stats

from pytest_familywise.checks.arguments import Arguments, Context
from pytest_familywise.checks.table import all_kinds, kinds_in_question
from pytest_familywise.model.settings import Settings


def test_every_kind_that_would_select_a_marker_is_asked():
    kinds = all_kinds()
    words = [word.upper() for kind in kinds for word in (kind.name, *kind.aliases)]
    names = {name for kind in kinds for name in kind.required + kind.optional}
    values = [scipy.stats.norm(), scipy.stats.multivariate_normal([0, 0])]
    selected = set()
    for test, name, value, chains in product([*words, len, None], names, values, [4, None]):
        given = {"test": test, "chains": chains, name: value}
        kwargs = {name: value for name, value in given.items() if value is not None}
        arguments = Arguments((), kwargs, kwargs, Context(Settings(0)))
        selecting = {kind for kind in kinds if kind.selects(arguments)}
        assert selecting <= set(kinds_in_question(kwargs)), kwargs
        selected |= selecting
    assert selected == set(kinds)


def test_a_run_imports_no_kind_that_it_does_not_use(suite):
    suite.write("""
    import sys
    @familywise(test="z", effect=0.3)
    def test_it(n):
        for module in ("samples", "trials.rate", "pvalues.chisquare"):
            assert f"pytest_familywise.checks.{module}" not in sys.modules
        assert "pytest_familywise.checks.pvalues.shift" in sys.modules
        return 0.5
    """).run(fresh_process=True).assert_outcomes(passed=1)
