"""The programs in scripts/examples, run as they are."""

import contextlib
import fcntl
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
from queues import HOUR, Queue

from harness import ROOT, Process, wait_until

AWKWARD_NAMES = [
    b"100% a+b & c?.txt",
    b"line\nbreak",
    b"back\\slash 'quote\" $(x)",
    b"-rf",
    "報告 é".encode(),
    b"caf\xe9",
    b"n" * 255,
]


class Program(Process):
    def __init__(self, log_path, *words, ready_when="", env=None):
        super().__init__(log_path, env)
        self.words, self.ready_when = words, ready_when

    def command(self):
        return self.words

    def is_ready(self):
        return self.ready_when in self.log()


class Example:
    """A folder, its watcher and its indexer, neither of them started."""

    def __init__(self, stack, name, scratch):
        self.queue, self.board = Queue(stack, name), f"/boards/{name}"
        self.folder, self.database = scratch.resolve() / "share", scratch / "index.db"
        self.folder.mkdir()
        programs, queue_url = ROOT / "scripts/examples", stack.url + self.queue.path
        self.watcher = Program(
            scratch / "watcher.log",
            *(sys.executable, "-B", programs / "watch_folder.py", self.folder, queue_url),
            ready_when="watching",
        )
        self.indexer = Program(
            scratch / "indexer.log",
            *(sys.executable, "-B", programs / "index_files.py", self.database, queue_url),
            *(stack.url + self.board, "--lease-ms", HOUR),
        )

    def write(self, name, text):
        path = self.folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def indexed(self, condition="1"):
        query = (
            f"SELECT path, body FROM texts LEFT JOIN files ON id = texts.rowid WHERE {condition}"
        )
        with contextlib.closing(sqlite3.connect(self.database, timeout=30)) as db:
            has_tables = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'texts'").fetchone()
            return sorted(db.execute(query)) if has_tables else []

    def wait_until_current(self):
        paths = (
            path for path in self.folder.rglob("*") if path.is_file() and not path.is_symlink()
        )
        files = sorted((bytes(path), path.read_text()) for path in paths)
        wait_until(lambda: self.indexed() == files, "the index to match the folder")


@pytest.fixture
def example(stack, queue, tmp_path):
    return Example(stack, queue, tmp_path)


def test_the_index_follows_the_folder(example, running):
    folder = example.folder
    for number, name in enumerate(AWKWARD_NAMES):
        example.write(name + b"/" + name, f"awkward {number}")
    plan = example.write("docs/2031/plan.txt", "the budget")
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe")
    running(example.watcher)
    running(example.indexer)
    example.wait_until_current()
    assert example.indexed("texts MATCH 'budget'") == [(bytes(plan), "the budget")]

    plan.write_text("the forecast")
    example.write("new/deep/er/note", "made along with its folders")
    shutil.rmtree(folder / "-rf")
    (folder / "line\nbreak/line\nbreak").unlink()
    example.wait_until_current()
    assert example.indexed("texts MATCH 'budget'") == []

    (folder / "docs").rename(folder / "archive")
    (folder / "new").rename(folder.parent / "outside")
    example.wait_until_current()
    example.write("archive/2031/plan.txt", "edited after the rename")
    example.wait_until_current()

    def announced_files():
        events = example.queue.api.get(f"{example.board}/events", from_=-1)["events"]
        return [event["data"]["files"] for event in events]

    wait_until(lambda: announced_files() == [len(example.indexed())], "the last announcement")


def test_a_restarted_watcher_makes_up_for_what_it_missed(example, running):
    deleted, edited = example.write("a/deleted", "1"), example.write("edited", "2")
    running(example.watcher)
    running(example.indexer)
    example.wait_until_current()
    example.watcher.kill()
    shutil.rmtree(deleted.parent)
    edited.write_text("3")
    example.watcher.start()
    example.wait_until_current()


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(f"{path}.old")])
def test_a_watcher_whose_folder_goes_empties_the_index_and_ends(example, running, remove):
    example.write("a/note", "1")
    running(example.watcher)
    running(example.indexer)
    example.wait_until_current()
    remove(example.folder)
    wait_until(lambda: not example.watcher.is_running, "the watcher to end")
    assert "moved or deleted" in example.watcher.log()
    wait_until(lambda: not example.indexed(), "the index to empty")


def test_a_change_reaches_every_hard_link_in_the_folder(example, running):
    first, late = example.write("a/first", "1"), example.write("late", "1")
    os.link(first, example.folder / "second")
    running(example.watcher)
    running(example.indexer)
    os.link(late, example.folder / "a/later")
    (example.folder / "a").rename(example.folder / "b")
    example.wait_until_current()
    wait_until(lambda: not example.queue.walk(), "the queue to drain")
    example.write("second", "2")
    example.write("b/later", "3")
    example.wait_until_current()


def test_a_url_may_lack_its_scheme_but_not_have_another(example, running):
    note = example.write("note", "1")
    *command, url = example.watcher.words
    for wrong in (url.replace("http", "htp"), "/queues/files"):
        refused = subprocess.run([*command, wrong], capture_output=True, text=True, timeout=30)
        assert refused.returncode == 2 and "http://" in refused.stderr
    example.watcher.words = [*command, url.removeprefix("http://") + "/"]
    running(example.watcher)
    example.queue.item(str(note)).expect()


def test_a_folder_that_cannot_be_watched_is_still_listed(example, running):
    note = example.write("a/note", "1")
    python, _, program, *arguments = example.watcher.words
    # An empty mask makes the kernel refuse every watch.
    code = (
        f"import sys; sys.path.insert(0, {str(program.parent)!r}); import watch_folder;"
        "watch_folder.WATCHED = 0; watch_folder.main()"
    )
    example.watcher.words = [python, "-B", "-c", code, *arguments]
    running(example.watcher)
    assert "cannot watch" in example.watcher.log()
    example.queue.item(str(note)).expect()


@contextlib.contextmanager
def stalling(path):
    """Blocks whoever opens the file, by a kernel lease. Yields a test for whether someone has."""
    with path.open("rb+") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # ignored, unlike the usual SIGIO
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK


def test_an_indexer_killed_in_mid_batch_loses_nothing(example, running):
    for number in range(250):
        example.write(f"file-{number}", f"text {number}")
    order = list(example.folder.iterdir())
    running(example.watcher)
    with stalling(order[150]) as is_reached:
        running(example.indexer)
        wait_until(is_reached, "the indexer to be halfway through its second batch")
        example.indexer.kill()
    assert len(example.indexed()) < 150
    order[149].write_text("changed while its dead consumer held it")
    order[148].unlink()
    example.queue.pass_time(HOUR)
    example.indexer.start()
    example.wait_until_current()
    wait_until(lambda: not example.queue.walk(), "the queue to drain")
