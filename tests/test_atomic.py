import os
import stat
import threading

import pytest

from pytest_familywise import atomic
from pytest_familywise.atomic import append_file, check_writable, replace_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")
WRITERS = [append_file, replace_file]


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode_and_its_links(tmp_path, mode):
    target, link = tmp_path / "target", tmp_path / "link"
    link.symlink_to(target)
    replace_file(link, "old")
    target.chmod(mode)
    replace_file(link, "new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", mode)
    assert link.is_symlink()


def test_the_draft_of_a_killed_run_is_removed(tmp_path, monkeypatch):
    path = tmp_path / "report[1].json"
    (tmp_path / ".report[1].json.swp").touch()
    with monkeypatch.context() as killed:
        killed.setattr(os, "replace", lambda *paths: None)
        killed.setattr(type(path), "unlink", lambda *args, **options: None)
        replace_file(path, "lost")
    assert len(os.listdir(tmp_path)) == 2 and not path.exists()
    replace_file(path, "kept")
    assert sorted(os.listdir(tmp_path)) == [".report[1].json.swp", path.name]


def test_a_file_that_another_program_holds_is_waited_for(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError()] * 3

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(atomic, "_PAUSE", 0)
    monkeypatch.setattr(os, "replace", as_on_windows)
    replace_file(tmp_path / "file", "first")
    refusals += [PermissionError()] * 1000
    with pytest.raises(PermissionError):
        replace_file(tmp_path / "file", "second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@posix_only
@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_a_descriptor_is_written_where_it_stands(tmp_path, write, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before ")
        check_writable(tmp_path / "link")
        write(tmp_path / "link", "report")
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before report after"


@posix_only
@pytest.mark.parametrize("write", WRITERS)
def test_a_named_pipe_gets_everything_or_raises(tmp_path, monkeypatch, write):
    pipe, heard, text = tmp_path / "pipe", [], "x" * 200_000
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: heard.append(pipe.read_text()), daemon=True)
    reader.start()
    check_writable(pipe)
    write(pipe, text)
    reader.join()
    assert heard == [text]
    monkeypatch.setattr(atomic, "_PAUSE", 0)
    check_writable(pipe)
    with pytest.raises(OSError, match="no program is reading"):
        write(pipe, text)
