import re

import pytest
from matplotlib.figure import Figure

from pytest_familywise.reports.plots import save_plot

AXES = [
    {"name": "a", "scale": "symlog", "linthresh": 0.01},
    {"name": "b", "scale": "linear"},
    {"name": "$method$", "scale": "choice", "labels": ["x", "y"]},
]


@pytest.mark.parametrize(("count", "series", "panels"), [(1, [], 1), (3, [("a", 1, 2, 1)], 5)])
def test_a_search_is_drawn_beside_any_series(tmp_path, monkeypatch, count, series, panels):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *args, **options: figures.append(figure))
    points = {"axes": AXES[:count], "passed": [[-5, 1, 0][:count]], "failed": [[90, 2, 1][:count]]}
    points["skipped"] = []
    finding = {"headline": "", "facts": [], "unit": "samples", "series": series, "points": points}
    save_plot(tmp_path / "plot.png", "test_a", finding)
    assert len(figures[0].axes) == panels
    drawn = {line.get_label(): line.get_xydata().tolist() for line in figures[0].axes[-1].lines}
    assert drawn["failed"] == [[90, 1] if count == 1 else [2, pytest.approx(1, abs=0.25)]]


def test_users_text_stays_text_in_plots_and_their_names(suite):
    suite.write(r"""
    @pytest.mark.parametrize("x", ["../../$\\frac{$", "../..-$\\frac{$", "x" * 400])
    @familywise(dist={"$\\bad{$": 0.5, "\x1b[2J\ud800": 0.5}, effect=0.3)
    def test_it(x, n): return ["$\\bad{$"] * n
    """)
    result = suite.run("--familywise-plots=plots")
    result.assert_outcomes(failed=3)
    names = [path.name for path in (suite.path / "plots").iterdir()]
    assert len(names) == 3 and all(re.fullmatch(r"[\w-]{1,120}\.png", name) for name in names)
    assert "\x1b" not in result.text
