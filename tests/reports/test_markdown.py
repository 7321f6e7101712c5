import html
import re

import pytest
from markdown_it import MarkdownIt

from pytest_familywise.reports.markdown import markdown
from pytest_familywise.reports.matrix import Matrix
from pytest_familywise.reports.stored import StoredRun, StoredTest

HOSTILE = "`` ` ```\n```\n</details><img src=x> [a](http://b) **c** | \\| &amp; # @d"
OUR_TAGS = {"h2", "h3", "p", "ul", "li", "pre", "code", "details", "summary"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def rendered(text):
    return MarkdownIt("commonmark").enable("table").render(text)


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_the_summary_is_appended_and_users_text_stays_text(suite, flags):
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
    result = suite.run(f"--familywise-markdown={path}", *flags)
    page = rendered(path.read_text(encoding="utf-8"))
    assert set(re.findall(r"<(\w+)", page)) == OUR_TAGS
    assert page.startswith("<p>Earlier step</p>\n<h2>familywise: FAILED</h2>")
    failures, folded = page.split("<details>")
    assert "1 passed, 3 failed" in failures and "at most 0.05" in failures
    assert "too few|too many" in failures and "40 x test_it.py" in failures
    labels, *_, healthy = result.report["tests"]
    assert labels["replay"] in html.unescape(failures)
    cells = [html.unescape(cell) for cell in re.findall(r"<td>(?:<code>)?(.*?)</", folded)]
    assert cells[0] == healthy["nodeid"]
    assert cells[1].startswith("a CDF gap of 0.1, with power 0.")
    assert cells[2] == f"{healthy['spent']} samples"


def test_a_red_run_is_not_called_green_because_the_marked_tests_passed(suite):
    suite.pvalues(1).write("def test_it(): assert False", "test_plain.py")
    suite.run("--familywise-markdown=summary.md")
    assert "## familywise: FAILED" in (suite.path / "summary.md").read_text()


@pytest.mark.parametrize("failing", [0, 5_000, 10_000])
def test_ten_thousand_tests_fit_in_githubs_limit(failing):
    def test(index):
        outcome = "failed" if index < failing else "passed"
        return StoredTest(
            f"é{index}" * 40, outcome, index < failing, "x", "1", "é" * 4000, "pytest"
        )

    run = StoredRun("a", "id", 0.05, 2, "1", 1, 0, True, list(map(test, range(10_000))))
    text = markdown(Matrix([run, run], []))
    assert 500_000 < len(text.encode()) < 2**20
    assert "more, left out" in text and text.count("<details>") == text.count("</details>")
