"""The executor, with real processes."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from soundscene.parallel import Workers, stop_processes

SCRIPT = """
import os, time
from soundscene.parallel import Workers

print("started", flush=True)
def work(number):
    until = time.thread_time() + {seconds}
    while time.thread_time() < until:
        pass
    return os.getpid()
workers = Workers(2)
{more}
"""


@pytest.fixture(autouse=True)
def _stop():
    yield
    stop_processes()


def started():
    """Not a fixture, because pytest changes the environment before the test."""
    workers = Workers(2)
    workers.expect(60)
    return workers


def start(folder, seconds, more):
    (folder / "script.py").write_text(SCRIPT.format(seconds=seconds, more=more))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", "script.py"]
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes)


def test_little_work_starts_no_process():
    assert set(Workers(2).map(lambda _: os.getpid(), range(200))) == {os.getpid()}


def test_much_work_moves_to_processes_without_a_main_guard_or_the_folders_modules(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('imported')")
    more = "workers = Workers(4)\npids = list(workers.map(work, range(200)))\n"
    script = start(tmp_path, 0.01, more + "print(pids[0] == os.getpid(), pids[-1] == os.getpid())")
    assert script.communicate(timeout=60) == ("started\nTrue False\n", "")


def test_results_keep_their_order_and_reading_ahead_is_bounded():
    workers = started()
    source = count()
    results = workers.map(lambda n: (n * n, os.getpid()), source)
    squares, pids = zip(*islice(results, 3000), strict=True)
    assert list(squares) == [n * n for n in range(3000)]
    assert os.getpid() not in pids
    assert next(source) < 3000 + 2000


def test_arrays_and_what_cannot_be_pickled_stay_here():
    workers = started()
    with open(__file__, "ab") as file:
        for items in ([np.zeros(9)] * 9, [file] * 9):
            assert set(workers.map(lambda _: os.getpid(), items)) == {os.getpid()}


def test_workers_follow_a_change_of_folder(tmp_path, monkeypatch):
    workers = started()
    list(workers.map(str, range(9)))
    monkeypatch.chdir(tmp_path)
    workers.expect(60)
    assert set(workers.map(lambda _: Path.cwd(), range(9))) == {tmp_path}


def test_messages_come_back_and_an_error_comes_in_its_turn(caplog):
    workers = started()

    def work(number):
        if number == 1:
            logging.getLogger("soundscene.test").warning("From %d.", os.getpid())
        return 1 / (number - 500)

    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(workers.map(work, range(1000)))
    assert len(results) == 500
    [message] = caplog.messages
    assert message != f"From {os.getpid()}."


def test_the_work_of_a_worker_that_dies_is_done_again(caplog):
    workers = started()
    parent = os.getpid()

    def work(number):
        if number == 50 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert list(workers.map(work, range(100))) == list(range(100))
    assert "worker process died" in caplog.text


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_no_worker_outlives_ctrl_c_or_a_kill(tmp_path, send, number):
    more = (
        "workers.expect(60)\nfor _ in workers.map(time.sleep, [0] + [600] * 9): print(flush=True)"
    )
    script = start(tmp_path, 0, more)
    assert [script.stdout.readline() for _ in "12"] == ["started\n", "\n"]
    time.sleep(0.2)
    send(script.pid, number)
    _, errors = script.communicate(timeout=30)  # Workers would keep the pipes open.
    assert errors.count("Traceback") == (number == signal.SIGINT)
    assert "leaked" not in errors


def test_workers_start_deaf_to_ctrl_c(tmp_path):
    more = """
import signal
workers.expect(60)
print(set(workers.map(lambda _: signal.SIGINT in signal.pthread_sigmask(0, []), range(20))))
"""
    assert start(tmp_path, 0, more).communicate(timeout=60) == ("started\n{True}\n", "")


def test_a_script_ends_without_waiting_for_results_that_it_left(tmp_path):
    more = "workers.expect(60)\nleft = workers.map(time.sleep, [0] + [600] * 9)\nnext(left)"
    script = start(tmp_path, 0, more)
    try:
        assert script.communicate(timeout=60) == ("started\n", "")
    finally:
        script.kill()


def test_workers_that_leave_while_idle_are_replaced_in_silence(tmp_path):
    more = """
from soundscene.parallel import processes
processes.IDLE_SECONDS = 0.01
pool = processes.running_pool(2, start=True)
for _ in range(6):
    time.sleep(0.03)
    pool.submit(processes.parcel(abs), processes.parcel([1])).result()
"""
    assert start(tmp_path, 0, more).communicate(timeout=120) == ("started\n", "")


def test_a_forked_child_leaves_its_parents_workers_alone(tmp_path):
    more = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
workers.expect(60)
list(workers.map(work, range(9)))
if child := os.fork():
    os.waitpid(child, 0)
print(os.getpid() in set(workers.map(work, range(9))))
"""
    assert start(tmp_path, 0, more).communicate(timeout=60) == ("started\nTrue\nFalse\n", "")


def test_work_goes_on_in_a_folder_that_was_deleted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workers = started()
    list(workers.map(str, range(9)))
    tmp_path.rmdir()
    assert list(workers.map(abs, [-1, -2])) == [1, 2]


@pytest.mark.parametrize("good", [1, 5])
@pytest.mark.parametrize("way", ["map", "share"])
def test_items_before_the_inputs_error_get_their_results(way, good):
    items, results = (1 // (good - number) for number in count()), []
    with pytest.raises(ZeroDivisionError):
        results.extend(getattr(Workers(2), way)(lambda *given: given[-1], items))
    assert results == [0] * (good - 1) + [1]


def test_maps_side_by_side_give_blas_its_threads_back():
    def threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    with threadpool_limits(2, user_api="blas"):
        before = threads()
        pairs = zip(*(Workers(2).map(abs, range(9)) for _ in "12"), strict=True)
        assert len(list(pairs)) == 9
        assert threads() == before


def test_a_daemon_which_may_have_no_children_uses_threads():
    code = "(w := __import__('soundscene.parallel').parallel.Workers(2)).expect(60) or "
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(eval, [code + "list(w.map(abs, [-1, -2, -3]))"]) == [1, 2, 3]


def test_a_containers_limit_is_kept(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert Workers().is_one_core
    assert Workers(3).cores == 3
