def test_verbose_output_counts_the_trials(suite):
    suite.write("""
    @repeated(times=20, threshold=19)
    def test_repeated(calls=[]): assert calls.append(0) or len(calls) > 1
    @familywise(test="rate", rate=0.9, n=30)
    def test_rate(): assert False
    """)
    text = suite.run("-v").text
    assert "PASSED (19/20)" in text and "FAILED (0/30)" in text
    assert "\nFAILED test_it.py::test_rate - The pass rate is too low: 0 of 30" in text
