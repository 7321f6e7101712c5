from pytest_familywise.engine.evidence import Evidence
from pytest_familywise.engine.plan import Plan
from pytest_familywise.engine.results import FamilyTest, Run, Verdict
from pytest_familywise.reports.terminal import plan_lines, rejection_text, summary_tables
from pytest_familywise.settings import Settings

SETTINGS = Settings(seed=1)
PLAN = Plan("test_a", {}, 0.05, 0.025, 0.8, sizes=(88, 339), confirms=True, expected=107)
REJECTED = Verdict(True, 2, 2)


def test_the_plan_tells_the_confirming_size_and_the_points():
    total, row = plan_lines([PLAN._replace(points=10)], SETTINGS, listing=True)
    assert total == "familywise: 1 test, 1,070 samples expected, 4,270 at most"
    assert "points=10  n=88 (339 to confirm)  expected=107" in row


def test_the_table_mentions_only_a_second_call_that_was_made():
    confirmed = Evidence(1e-5, ((88, 0.01), (339, 1e-5)), spent=427)
    family = [
        FamilyTest(PLAN, "failed", confirmed, REJECTED),
        FamilyTest(PLAN, "passed", Evidence(0.5, ((88, 0.5),), spent=88), Verdict(False, 1, 2)),
    ]
    (table,) = summary_tables(Run(SETTINGS, "", family, []), verbosity=0)
    assert [" ".join(line.split()) for line, _ in table.rows[:2]] == [
        "FAILED p=1e-05 threshold=0.025 n=339 second call drawn=427 test_a",
        "PASSED p=0.5 threshold=0.05 n=88 test_a",
    ]


def test_a_title_opens_the_failure_and_is_not_repeated():
    finding = {"title": "fails at a=2: it raised", "headline": "it raised", "facts": []}
    finding |= {"series": [], "where": [["fails", "from a=1.5"]], "traceback": "KeyError"}
    text = rejection_text(PLAN, Evidence(0, ((88, 0),), finding=finding), REJECTED, SETTINGS)
    assert text.startswith(
        "fails at a=2: it raised\n\n  fails      from a=1.5\n  p-value    0 <= 0.025\n  threshold "
    )
    assert text.count("it raised") == 1 and "\nTraceback:\nKeyError\n" in text
