import html
import re

import pytest
from markdown_it import MarkdownIt

from pytest_familywise.engine.evidence import Evidence
from pytest_familywise.engine.plan import Plan
from pytest_familywise.engine.results import Failure, MarkedResult, Run, Verdict
from pytest_familywise.reports.summary import Summary, markdown, merge_reports
from pytest_familywise.settings import Settings

PLAN = Plan("test_a", {}, 0.05, 0.05, 0.8)
HOSTILE = "`` ` ```\n```\n</details><img src=x> [a](http://b) **c** | \\| &amp; # @d"
OUR_TAGS = {"h2", "h3", "p", "ul", "li", "pre", "code", "details", "summary"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def rendered(text):
    return MarkdownIt("commonmark").enable("table").render(text)


def test_the_summary_is_appended_and_users_text_stays_text(suite):
    suite.write(f"""
    HOSTILE = {HOSTILE!r}
    pytestmark = pytest.mark.parametrize("x", [HOSTILE])
    @familywise(dist={{HOSTILE: 0.5, "b": 0.5}}, effect=0.3)
    def test_labels(x, n): return [HOSTILE] * n
    @familywise(test="rate", rate=0.9, n=40)
    def test_rate(x): assert False, HOSTILE
    @familywise
    def test_raises(x): raise ValueError(HOSTILE)
    @familywise(test="ks", effect=0.1)
    def test_healthy(x, n): return 1
    """)
    path = suite.path / "summary.md"
    path.write_text("Earlier step")
    result = suite.run(f"--familywise-markdown={path}")
    page = rendered(path.read_text(encoding="utf-8"))
    assert set(re.findall(r"<(\w+)", page)) == OUR_TAGS
    assert page.startswith("<p>Earlier step</p>\n<h2>familywise: FAILED</h2>")
    failures, folded = page.split("<details>")
    assert "1 passed, 3 failed" in failures and "Correct code fails in at most" in failures
    assert "too few|too many" in failures and "40 x test_it.py" in failures
    labels, *_, healthy = result.report["tests"]
    assert labels["replay"] in html.unescape(failures)
    cells = [html.unescape(cell) for cell in re.findall(r"<td>(?:<code>)?(.*?)</", folded)]
    assert cells[0] == healthy["nodeid"]
    assert cells[1].startswith("a CDF gap of 0.1, with power 0.")
    assert cells[2] == f"{healthy['spent']} samples"
    merged = markdown(merge_reports([suite.path / "report.json"]))
    assert merged.partition("###")[2] == path.read_text(encoding="utf-8").partition("###")[2]


def test_titles_remarks_and_notes_are_shown():
    finding = {"title": "fails at a=2", "headline": "2", "facts": ["too wide"], "series": []}
    finding["where"] = [["fails", "from a=1.5"]]
    found = Evidence(1e-9, ((5, 1e-9),), finding=finding)
    noted = Evidence(1, ((None, 1),), remark="0.86 -> 0.87", notes=("should be recorded again",))
    family = [
        MarkedResult(
            PLAN.nodeid, PLAN, "failed", found, Verdict(True, 2, 2), Failure("fails at a=2", None)
        ),
        MarkedResult(PLAN.nodeid, PLAN, "passed", noted, Verdict(False, 1, 2)),
    ]
    shown, folded = markdown(Summary([Run(Settings(1), "", family)])).split("<details>")
    assert (
        "\nfails at a=2\n\n  fails    from a=1.5\n  p-value  1e-09 <= 0.025\n\n  too wide" in shown
    )
    assert "- ` test_a ` ` should be recorded again `" in shown
    assert "| ` 0.86 -> 0.87 ` |" in folded


def test_a_red_run_is_not_called_green_because_the_marked_tests_passed(suite):
    suite.pvalues(1).write("def test_it(): assert False", "test_plain.py")
    suite.run("--familywise-markdown=summary.md")
    assert "## familywise: FAILED" in (suite.path / "summary.md").read_text()


@pytest.mark.parametrize("failing", [0, 5_000])
def test_ten_thousand_tests_fit_in_githubs_limit(failing):
    def test(index):
        plan = PLAN._replace(nodeid=f"é{index}" * 40)
        if index < failing:
            return MarkedResult(plan.nodeid, plan, "failed", failure=Failure("é" * 4000, "pytest"))
        return MarkedResult(plan.nodeid, plan, "passed", Evidence(1, ((5, 1),), notes=("é" * 100,)))

    run = Run(Settings(1), "id", list(map(test, range(10_000))))
    text = markdown(Summary([run, run]))
    assert 500_000 < len(text.encode()) < 2**20
    assert "more, left out" in text and text.count("<details>") == text.count("</details>")
