"""The Python twin of `rastrum dataset`, on local cores or on a Dask cluster."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _checks as check
from . import _native
from ._checks import Path
from ._cluster import run_on_cluster


@dataclasses.dataclass(frozen=True)
class DatasetReport:
    """What a run did."""

    written: int
    """The models that it finished."""
    skipped: int
    """The models that an earlier run had finished."""
    failed: dict[str, str]
    """The message for each file that could not be done."""
    omitted: dict[str, str] = dataclasses.field(default_factory=dict)
    """The reason for each file or directory that the search of `inputs` did not take as a model."""


def dataset(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    views: int = 100,
    format: str = "nerf",
    seed: int = 0,
    size: Sequence[int] = (1024, 1024),
    client: Any = None,
    retries: int = 3,
    worker_timeout: float | None = 30,
    **options: Any,
) -> DatasetReport:
    """Writes seeded views around each model, with colour, depth, normals and masks, in the "nerf" or the "bop" layout.

    `inputs` are files or directories. Calling it again goes on where a run stopped. A bad file does not stop the rest.
    `options` are the command's, such as `fov=30`, `elevation=(0, 60)`, `ground=True`, `timeout=60` or
    `limit={"memory": "2G"}`.

    `client` is a Dask client or the address of a scheduler, whose workers must see the files under the same paths. Work that
    is lost with a worker is done again, and a model that meets an I/O error is tried `retries` more times. When the cluster has
    had no worker for `worker_timeout` seconds, the remaining models fail; None waits for ever.
    """
    retries = check.whole("retries", retries, 0, 1000)
    worker_timeout = None if worker_timeout is None else check.number("worker_timeout", worker_timeout, 0)
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    width, height = check.size(size)
    options = {"output": output, "views": views, "format": format, "seed": seed, "size": f"{width}x{height}", **options}
    if client is not None:
        options.setdefault("threads", 1)
    # A switch that is off leaves no word, so its name is tried here.
    _native.Dataset([*_all_words({name: True if value is False else value for name, value in options.items()}), "-"])
    words = (*_all_words(options), *map(os.path.abspath, paths))
    run = _native.Dataset(words)
    try:
        plan = run.plan_jobs()
        jobs = plan["jobs"]
        if client is None:
            errors = run.run_local_jobs(jobs)
        else:
            # Workers get their files one by one, so they need no list of them.
            worker_words = (*words[: words.index("--") + 1], "-")
            errors = run_on_cluster(client, run, worker_words, jobs, retries, worker_timeout)
        run.finish()
    finally:
        run.close()
    failed = {os.fspath(job["path"]): error for job, error in zip(jobs, errors, strict=True) if error is not None}
    omitted = {os.fspath(path): reason for path, reason in plan["omitted"]}
    return DatasetReport(len(jobs) - len(failed), plan["complete_count"], failed, omitted)


def _all_words(options: dict[str, Any]) -> list[str]:
    return [*(word for name, value in options.items() for word in _words(name, value)), "--"]


def _words(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None:
        return [f"{flag}=none"] if name == "environment" else []
    if isinstance(value, np.ndarray | np.generic) and name != "background":
        value = value.tolist()
    if name == "shadows" and isinstance(value, bool):
        value = "on" if value else "off"
    elif name == "background" and not isinstance(value, str):
        value = check.css(name, value)
    elif name in ("output", "asset_root") or (name == "environment" and value not in ("studio", "none")):
        value = os.path.abspath(value)
    elif isinstance(value, dict):
        return [f"{flag}={limit}" for limit in check.format_limits(value)]
    elif isinstance(value, tuple | list):
        value = ",".join(map(str, value))
    return [flag] * value if isinstance(value, bool) else [f"{flag}={value}"]
