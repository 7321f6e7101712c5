"""Everything that talks to pytest."""

import sys

# pytest would recompile each of our modules to rewrite its asserts, on every fresh machine.
for _finder in sys.meta_path:
    getattr(_finder, "_must_rewrite", set()).discard("pytest_familywise")
