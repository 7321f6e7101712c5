"""`dist="baseline"` without pytest around it, with its recording in a real file."""

from pytest_familywise.baselines.recordings import recording_path
from tests.simulation import Simulation


def record(folder, test, **marker):
    """Record the test as an update does, and return the path of the recording."""
    baselines = folder / "baselines.json"
    update = Simulation({"dist": "baseline", **marker}, baselines=baselines, update_baselines=True)
    nodeid, entry = update.evidence(0, test).baseline
    path = recording_path(baselines, nodeid)
    path.parent.mkdir(exist_ok=True)
    path.write_text(entry["recording"], encoding="utf-8")
    return path


def live(folder, size=1, seed=1, settings=None, **marker):
    """Return a family of tests that compare with the folder's recording."""
    marker, baselines = {"dist": "baseline", **marker}, folder / "baselines.json"
    return Simulation(marker, size, seed, baselines=baselines, **settings or {})
