"""Running a dataset's jobs on a Dask cluster.

Jobs run in rounds. Dask blames a worker's death on every task that the worker had, so those tasks run again, each alone on a
worker, which finds the one that is at fault. Jobs that failed for a reason other than their model go into the next round. A
task has no result: its outcome is its status or its exception, which the scheduler keeps when the worker is lost.
"""

from __future__ import annotations

import os
import threading
import time
import uuid
from collections.abc import Sequence
from typing import Any

from . import _native

POLL_SECONDS = 0.05
FIRST_RETRY_DELAY_SECONDS = 0.25
MAX_RETRY_DELAY_SECONDS = 8.0

_worker_state = threading.local()


class _NoWorkersError(Exception):
    """The cluster has had no worker for the length of the timeout."""


def _run_job(job: _native._Job, words: tuple[str, ...], run_id: str) -> None:
    # The key is the run and not its options, because an environment file may have changed between runs.
    if getattr(_worker_state, "run_id", None) != run_id:
        _worker_state.dataset = _native.Dataset(words)
        _worker_state.run_id = run_id
    _worker_state.dataset.run_remote_job(job)


def run_on_cluster(
    client: Any, dataset: _native.Dataset, words: tuple[str, ...], jobs: list[_native._Job], retries: int, worker_timeout: float | None
) -> list[str | None]:
    """Returns each job's error message, or None if this machine sees all of its files."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("a client needs Dask: pip install 'rastrum[dask]'") from error
    if isinstance(client, str):
        with Client(client, set_as_default=False) as connected:
            return run_on_cluster(connected, dataset, words, jobs, retries, worker_timeout)
    return _ClusterRun(client, dataset, words, jobs, worker_timeout).run_rounds(retries)


class _ClusterRun:
    def __init__(
        self, client: Any, dataset: _native.Dataset, words: tuple[str, ...], jobs: list[_native._Job], worker_timeout: float | None
    ) -> None:
        self._client = client
        self._dataset = dataset
        self._jobs = jobs
        self._task_options = {"words": words, "run_id": uuid.uuid4().hex, "pure": False}
        self._worker_timeout = worker_timeout
        # A cluster object may have asked a batch system for workers, which can stay queued for hours.
        self._last_worker_time = None if client.cluster is not None else time.monotonic()
        self._futures: dict[int, Any] = {}
        self._outcomes: dict[int, BaseException | None] = {}
        """By job index: the exception of its last attempt, or None if that succeeded."""

    def run_rounds(self, retries: int) -> list[str | None]:
        from distributed import KilledWorker

        pending = list(range(len(self._jobs)))
        try:
            for attempt in range(retries + 1):
                if attempt > 0 and pending:
                    time.sleep(min(FIRST_RETRY_DELAY_SECONDS * 2 ** (attempt - 1), MAX_RETRY_DELAY_SECONDS))
                self._run_together(pending)
                self._run_alone([index for index in pending if isinstance(self._outcomes[index], KilledWorker)])
                pending = [index for index in pending if not isinstance(self._outcomes[index], _native.RenderError | None)]
        except _NoWorkersError as error:
            for index in pending:
                if index not in self._outcomes or isinstance(self._outcomes[index], KilledWorker):
                    self._outcomes[index] = _native.RenderError(f"{os.fspath(self._jobs[index]['path'])}: {error}")
        finally:
            self._client.cancel(list(self._futures.values()))
        return [_describe_outcome(self._outcomes[index]) for index in range(len(self._jobs))]

    def _run_together(self, indices: Sequence[int]) -> None:
        if indices:
            futures = self._client.map(_run_job, [self._jobs[index] for index in indices], **self._task_options)
            self._futures = dict(zip(indices, futures, strict=True))
            # A future that outlives its task would have the task run again when its worker is lost.
            del futures
        while self._futures:
            self._poll_cluster()

    def _run_alone(self, indices: Sequence[int]) -> None:
        from distributed import KilledWorker

        waiting = list(indices)
        job_by_worker: dict[str, int] = {}
        while waiting or job_by_worker:
            workers = self._poll_cluster()
            for worker, index in list(job_by_worker.items()):
                if index in self._futures and worker in workers:
                    continue
                del job_by_worker[worker]
                # A task that is restricted to a lost worker would wait for ever.
                if index in self._futures:
                    self._client.cancel([self._futures.pop(index)])
                if isinstance(self._outcomes[index], KilledWorker):
                    path = os.fspath(self._jobs[index]["path"])
                    self._outcomes[index] = _native.RenderError(f"{path}: the worker died while it was running this model alone")
            for worker in workers - job_by_worker.keys():
                if waiting:
                    index = job_by_worker[worker] = waiting.pop()
                    self._futures[index] = self._client.submit(_run_job, self._jobs[index], workers=[worker], **self._task_options)

    def _poll_cluster(self) -> set[str]:
        """Records the outcomes of the tasks that have ended, and returns the addresses of the workers."""
        time.sleep(POLL_SECONDS)
        workers = set(self._client.nthreads())
        for index, future in list(self._futures.items()):
            status = future.status
            if status in ("finished", "error", "cancelled"):
                self._outcomes[index] = self._read_outcome(index, future, status)
                del self._futures[index]
        if workers:
            self._last_worker_time = time.monotonic()
        elif self._worker_timeout is not None and self._last_worker_time is not None:
            if time.monotonic() - self._last_worker_time > self._worker_timeout:
                raise _NoWorkersError(f"the cluster has had no worker for {self._worker_timeout} s")
        return workers

    def _read_outcome(self, index: int, future: Any, status: str) -> BaseException | None:
        if status != "finished":
            return future.exception() if status == "error" else OSError("the scheduler cancelled the task")
        try:
            if self._dataset.is_complete(self._jobs[index]):
                return None
        except OSError as error:
            return error
        return OSError("a worker finished the model, but this machine does not see its files; do both share the output directory?")


def _describe_outcome(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return str(error) if isinstance(error, _native.RenderError | OSError) else f"{type(error).__name__}: {error}"
