"""Times loading each format at 1 and 10 million triangles, beside trimesh. Needs `pip install trimesh`.

Rastrum's times include welding and normals. trimesh is timed as it is usually called, which welds but makes no normals,
and again with process=False, which does neither. It is timed only up to a million triangles: at ten, text takes it over 20 GB.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

FORMATS: dict[str, dict[str, str]] = {
    "binary.glb": {},
    "text.obj": {},
    "binary.stl": {},
    "text.stl": {"file_type": "stl_ascii"},
    "binary.ply": {},
    "text.ply": {"encoding": "ascii"},
}


def terrain(triangles: int) -> trimesh.Trimesh:
    side = round((triangles / 2) ** 0.5) + 1
    x, y = np.meshgrid(np.linspace(0, 10, side), np.linspace(0, 10, side))
    vertices = np.stack([x, y, np.sin(3 * x) * np.cos(2 * y) / 3], -1).reshape(-1, 3).astype("f4")
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return trimesh.Trimesh(vertices, (corner + [0, 1, side + 1, 0, side + 1, side]).reshape(-1, 3), process=False)


def ours(path: Path) -> list[float]:
    command = ["cargo", "bench", "-q", "--bench", "loading", "--", str(path)]
    return [float(word) for word in subprocess.check_output(command, cwd=Path(__file__).parent).split()]


def theirs(path: Path, process: bool) -> float:
    start = time.perf_counter()
    trimesh.load(path, process=process)
    return time.perf_counter() - start


def main() -> None:
    print("file        triangles  seconds  trimesh  ratio  unprocessed  peak/mesh")
    for triangles in [int(float(count)) for count in sys.argv[1:]] or [1_000_000, 10_000_000]:
        mesh = terrain(triangles)
        for name, options in FORMATS.items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name)
                mesh.export(path, **options)  # type: ignore[arg-type]
                seconds, held, peak = min(ours(path) for _ in range(3))
                peer, raw = (theirs(path, process) if triangles <= 1_000_000 else np.nan for process in (True, False))
            print(f"{name:11} {triangles:9} {seconds:8.3f} {peer:8.3f} {peer / seconds:6.1f} {raw:12.3f} {peak / held:10.1f}", flush=True)


if __name__ == "__main__":
    main()
