"""Datasets on a Dask cluster whose workers die, fail to write, or do not share the client's files."""

import contextlib
import subprocess
import sys

import pytest
from distributed import Client

import rastrum

OPTIONS = {"views": 2, "size": (16, 16)}

# Each worker wraps the native call, so that a model's name decides what goes wrong with it.
PRELOAD = """
import os, pathlib, signal, time
from rastrum import _native

# Dask may run this script twice in one process.
NativeDataset = getattr(_native.Dataset, "native", _native.Dataset)

class FaultyDataset:
    native = NativeDataset

    def __init__(self, words):
        self.dataset = NativeDataset(words)

    def run_remote_job(self, job):
        if job["name"] == "fatal":
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGKILL)
        if job["name"] == "slow":
            time.sleep(0.6)
        if job["name"] == "unshared":
            return
        obstacle = pathlib.Path("out/blocked")
        if job["name"] == "blocked" and not pathlib.Path("has-failed").exists():
            pathlib.Path("has-failed").touch()
            obstacle.touch()
        try:
            self.dataset.run_remote_job(job)
        finally:
            if job["name"] == "blocked" and obstacle.is_file():
                obstacle.unlink()

_native.Dataset = FaultyDataset
"""


@contextlib.contextmanager
def start_cluster(directory, has_nanny):
    """Yields the client of one worker with four threads. A nanny restarts the worker when it dies."""
    (directory / "faults.py").write_text(PRELOAD)
    address_file = str(directory / "scheduler.json")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file]
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", "0", *common]
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", "--nthreads", "4", "--preload", "faults.py", *common]
    commands = scheduler, [*worker, "--nanny" if has_nanny else "--no-nanny"]
    processes = [subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(scheduler_file=address_file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            yield client
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def write_models(directory, *names):
    paths = [directory / f"{name}.obj" for name in names]
    for path in paths:
        path.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    return paths


def test_a_model_that_kills_its_worker_fails_alone(tmp_path):
    fatal, slow = write_models(tmp_path, "fatal", "slow")
    with start_cluster(tmp_path, has_nanny=True) as client:
        report = rastrum.dataset([fatal, slow], tmp_path / "out", client=client, **OPTIONS)
    assert report.written == 1 and list(report.failed) == [str(fatal)]
    assert "worker died" in report.failed[str(fatal)] and (tmp_path / "out/slow/transforms.json").is_file()


def test_the_call_returns_when_no_worker_is_left(tmp_path):
    paths = write_models(tmp_path, "fatal", "slow")
    with start_cluster(tmp_path, has_nanny=False) as client:
        report = rastrum.dataset(paths, tmp_path / "out", client=client, worker_timeout=1, **OPTIONS)
    assert report.written == 0 and ["no worker for 1.0 s" in message for message in report.failed.values()] == [True, True]


@pytest.mark.parametrize("retries", [0, 1])
def test_an_io_error_is_retried_and_a_model_counts_only_if_the_client_sees_it(tmp_path, retries):
    blocked, unshared = write_models(tmp_path, "blocked", "unshared")
    with start_cluster(tmp_path, has_nanny=False) as client:
        report = rastrum.dataset([blocked, unshared], tmp_path / "out", client=client, retries=retries, **OPTIONS)
    assert report.written == retries and (str(blocked) in report.failed) == (retries == 0)
    assert "does not see its files" in report.failed[str(unshared)]
