"""Numbers in, numbers out. Nothing here knows about pytest or markers.

`scipy.stats` takes seconds to load, so modules reach it through `import scipy`, which
loads it on first use.
"""
