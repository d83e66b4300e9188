"""How `tidings work` passes on what its commands print."""

import fcntl
import os
import pty
import socket
import subprocess

import pytest
import test_work_command
from commands import DIRECT, url_of, wait_until_gone
from queues import numbered
from test_work_command import UNTIL_GO, drain, set_attempts

from harness import IS_SANITIZED, PATIENCE, PROGRAM, wait_until
from harness.tidings import environment

q, work = test_work_command.q, test_work_command.work  # its fixtures


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_commands_that_print_to_one_file_do_not_overwrite_each_other(q, tmp_path, jobs):
    q.put_all(numbered(40))
    (tmp_path / "line").write_text("whole\n")
    script = "cat $(yes 'line missing' | head -30); true"
    words = [PROGRAM, "work", url_of(q), "--jobs", jobs, "--until-empty", "--", "sh", "-c", script]
    with open(tmp_path / "printed", "w") as file:
        options = {"env": environment(DIRECT), "cwd": tmp_path, "timeout": PATIENCE}
        subprocess.run(words, stdout=file, stderr=file, check=True, **options)
        assert fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND
    printed = (tmp_path / "printed").read_text()
    assert (printed.count("whole\n"), printed.count("missing")) == (1200, 1200)


def test_a_socket_whose_reader_has_left_costs_no_attempt(q, work):
    q.put("a")
    ours, theirs = socket.socketpair()
    ours.close()
    with theirs:
        worker = work("echo lost", "--until-empty", stdout=theirs)
    assert worker.status() == 1
    q.item("a").expect(state="ready", attempts=0)


def test_a_quiet_command_does_not_wait_for_anothers_output(q, work):
    q.put_all([{"key": "loud"}, {"key": "quiet"}])
    loud = "head -c 500000 /dev/zero; echo $$ >pid"
    script = f"if [ $ITEM_KEY = loud ]; then {loud}; else until [ -e go ]; do sleep 0.02; done; fi"
    worker = work(script, "--jobs", 2, stdout=subprocess.PIPE)
    wait_until_gone(worker.read("pid"))
    assert worker.process.stdout.read(1)
    (worker.dir / "go").touch()
    wait_until(lambda: q.counts()["acked"] == 1)
    q.item("loud").expect(state="leased")


def in_step(count):
    """Shell that waits until so many commands have come this far."""
    return f'touch "at-$ITEM_KEY"; until [ $(ls at-* | wc -l) = {count} ]; do sleep 0.02; done'


@pytest.mark.parametrize("descriptor", [1, 2])
@pytest.mark.parametrize("target", ["file", "pipe", "terminal"])
def test_lines_of_several_jobs_come_whole(q, work, descriptor, target):
    q.put_all([{"key": key} for key in "abcd"])
    script = f'exec >&{descriptor}; printf "$ITEM_KEY: "; {in_step(4)}; echo ok'
    ours, theirs = pty.openpty() if target == "terminal" else os.pipe()
    streams = {} if target == "file" else {("stdout", "stderr")[descriptor - 1]: theirs}
    worker = work(script, "--jobs", 4, "--until-empty", **streams)
    assert worker.status() == 0
    os.write(theirs, b"end\n")
    printed = b""
    while not printed.rstrip().endswith(b"end"):
        printed += os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
    lines = (worker.log() + printed.decode()).splitlines()
    assert sorted(lines) == ["a: ok", "b: ok", "c: ok", "d: ok", "end"]


def test_long_lines_stay_whole_when_both_streams_share_a_slow_pipe(q, work):
    q.put_all([{"key": key} for key in "abcd"])
    line = "{ head -c 300000 /dev/zero | tr '\\0' $ITEM_KEY; echo; }"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    worker = work(f"{line}; {line} >&2", "--jobs", 4, "--until-empty", **streams)
    lines = sorted(worker.process.stdout.read().splitlines())
    assert lines == [bytes([key]) * 300_000 for key in b"aabbccdd"]


def test_binary_output_is_exact_and_in_one_piece(q, tmp_path):
    q.put_all([{"key": "a"}, {"key": "b"}])
    script = f'printf "\\0$ITEM_KEY\\n\\377"; {in_step(2)}; printf "\\r\\n$ITEM_KEY"'
    printed = drain(q, script, "--jobs", 2, cwd=tmp_path).stdout
    assert sorted(printed.split(b"\0")) == [b"", b"a\n\xff\r\na", b"b\n\xff\r\nb"]


def test_a_last_line_without_an_end_is_kept_and_messages_start_on_their_own(q):
    set_attempts(q, 1)
    q.put("a")
    result = drain(q, "printf out; printf oops >&2; false", "--jobs", 2, status=4)
    assert result.stdout == b"out" and result.stderr.startswith("oops\ntidings: a: attempt 1")


def test_a_line_without_an_end_passes_in_bounded_memory(q, work):
    q.put_all(numbered(2))
    worker = work("head -c 30000000 /dev/zero | tr '\\0' x", "--jobs", 2)
    wait_until(lambda: q.counts()["acked"] == 2)
    assert worker.log_path.stat().st_size == 60_000_000
    assert IS_SANITIZED or worker.peak_memory() < 25e6


def test_a_single_job_shows_a_prompt_at_once_and_keeps_the_terminal(q, work):
    q.put("a")
    ours, theirs = pty.openpty()
    worker = work(f"[ -t 1 ] && printf 50%% >&2; {UNTIL_GO}", stdout=theirs)
    worker.says("50%")
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("jobs", [1, 3])
def test_output_that_nothing_will_read_costs_no_item(q, work, jobs):
    q.put_all(numbered(5))
    ours, theirs = os.pipe()
    os.close(ours)
    worker = work("echo done", "--jobs", jobs, stdout=theirs)
    os.close(theirs)
    assert worker.status() == 1 and "cannot write to standard output" in worker.log()
    assert [(item["state"], item["attempts"]) for item in q.walk()] == [("ready", 0)] * 5


def test_a_log_that_cannot_be_written_stops_nothing(q, work):
    q.put_all(numbered(5))
    with open("/dev/full", "w") as full:
        worker = work("echo note >&2", "--jobs", 2, "--until-empty", stdout=full, stderr=full)
    assert worker.status() == 0
    q.counts().expect(acked=5)
