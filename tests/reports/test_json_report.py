"""Format 1 is released: keys may be added, but these stay as they are."""

import pytest


def test_format_1(suite):
    suite.write("""
    @familywise(test="z", effect=0.3)
    def test_é(n): return 0.01
    @familywise
    def test_left(): pytest.skip()
    @familywise
    def test_bare(): return 0.5
    @repeated(times=2)
    def test_gate(): pass
    """)
    report = suite.run("--familywise-json=report.json", "-n2").report
    sized, left, _ = report.pop("tests")
    assert report == {
        "format": 1,
        "settings": {
            "alpha": 0.05,
            "power": 0.8,
            "sizing": "holm",
            "runs": 1,
            "seed": 1,
            "seed_text": "1",
            "calibrate": None,
        },
        "exit_code": 1,
        "repeated": [
            {
                "nodeid": "test_it.py::test_gate",
                "claim": "at least 1 of 2 trials pass",
                "passes": 2,
                "trials": 2,
                "needed": 1,
                "proved": True,
                "outcome": "passed",
            }
        ],
    }
    assert sized == {
        "nodeid": "test_it.py::test_é",
        "spec": {"test": "z", "effect": 0.3, "two_sided": True, "two_sample": False, "checks": 1},
        "kind": "z",
        "effect": 0.3,
        "level": 0.05 / 3,
        "lone_power": pytest.approx(0.8027, abs=1e-4),
        "planned_n": [117],
        "looks": [{"n": 117, "p": 0.01}],
        "p": 0.01,
        "threshold": 0.025,
        "adjusted_p": 0.02,
        "rejected": True,
        "calibration": None,
        "outcome": "failed",
    }
    assert (left["outcome"], left["looks"], left["p"], left["rejected"]) == (
        "skipped",
        [],
        None,
        None,
    )


def test_a_run_without_marked_tests_still_writes_it(suite):
    assert suite.write("def test_it(): os.chdir('..')").run().report["tests"] == []
