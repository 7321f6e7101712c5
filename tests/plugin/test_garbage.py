import gc

import pytest


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(("effect", "code"), [(0.3, 0), (-1, 4)])
def test_a_run_leaves_the_collector_as_it_was(suite, request, enabled, effect, code):
    request.addfinalizer(gc.enable)
    if not enabled:
        gc.disable()
    suite.write(f"""
        import gc
        @familywise(test="z", effect={effect})
        def test_it(n):
            assert gc.isenabled() == {enabled}
            return 0.5
    """)
    assert (suite.run().ret, gc.isenabled()) == (code, enabled)
