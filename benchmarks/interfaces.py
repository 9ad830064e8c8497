"""Times whole jobs through the command, Rust and Python, each on an input and on ten times that. Needs trimesh, the wheel and GNU time.

`python interfaces.py RASTRUM [CASE...]`. A job loads its files, draws them at default quality and saves PNGs. Each time is a
whole process, the best of three, and Python's includes importing NumPy. Memory is the command's peak.
"""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from loading import terrain

ROOT = Path(__file__).parents[1]
PYTHON = """
import pathlib, sys, rastrum
folder, width, height, frames, _, out = sys.argv[1:]
for path in [p for p in pathlib.Path(folder).iterdir() if p.suffix != ".wgsl"]:
    scene = rastrum.load(path)
    camera = rastrum.Camera.orbit(scene, size=(int(width), int(height)))
    for number in range(int(frames)):
        if scene.animations:
            scene.animate(number / int(frames))
        rastrum.render(scene, camera).save(f"{out}/{path.name}-{number}.png")
"""


def write_gltf(path: Path, arrays: dict[str, np.ndarray], mode: int = 4, **tree: Any) -> None:
    """One mesh called "body". Arrays are accessors in their order, and those named in capitals are its attributes."""
    kinds = {"float32": 5126, "uint32": 5125, "uint8": 5121}
    ends = np.cumsum([array.nbytes for array in arrays.values()]).tolist()
    views = [
        {"buffer": 0, "byteOffset": end - array.nbytes, "byteLength": array.nbytes}
        for end, array in zip(ends, arrays.values(), strict=True)
    ]
    accessors = [
        {"bufferView": k, "componentType": kinds[a.dtype.name], "count": len(a), "type": "SCALAR" if a.ndim == 1 else f"VEC{a.shape[1]}"}
        for k, a in enumerate(arrays.values())
    ]
    primitive = {"attributes": {name: k for k, name in enumerate(arrays) if name.isupper()}, "mode": mode, **tree.pop("primitive", {})}
    primitive |= {name: k for k, name in enumerate(arrays) if name == "indices"}
    tree = {"nodes": [{"name": "body", "mesh": 0}], **tree, "asset": {"version": "2.0"}, "meshes": [{"primitives": [primitive]}]}
    text = json.dumps(tree | {"accessors": accessors, "bufferViews": views, "buffers": [{"byteLength": ends[-1]}]}).encode()
    text += b" " * (-len(text) % 4)
    with open(path / "model.glb", "wb") as out:
        out.write(b"glTF" + np.array([2, 28 + len(text) + ends[-1], len(text)], "<u4").tobytes() + b"JSON" + text)
        out.write(np.array(ends[-1], "<u4").tobytes() + b"BIN\0")
        out.writelines(array.tobytes() for array in arrays.values())


def hills(triangles: int) -> dict[str, np.ndarray]:
    mesh = terrain(triangles)
    points = mesh.vertices[:, [1, 2, 0]].astype("f4")
    z, x = points[:, 2], points[:, 0]
    normals = np.c_[2 * np.sin(3 * z) * np.sin(2 * x) / 3, np.ones_like(x), -np.cos(3 * z) * np.cos(2 * x)]
    return {"POSITION": points, "NORMAL": trimesh.unitize(normals).astype("f4"), "indices": mesh.faces.astype("u4").ravel()}


def animated(folder: Path, triangles: int, skinned: bool) -> None:
    arrays = hills(triangles)
    share = arrays["POSITION"][:, :1] / 10
    arrays = {"times": np.array([0, 1], "f4"), "keys": np.array([[0, 0, 0], [0, 2, 0]] if skinned else [0, 1], "f4"), **arrays}
    target = {"node": 1, "path": "translation"} if skinned else {"node": 0, "path": "weights"}
    animations = [{"samplers": [{"input": 0, "output": 1}], "channels": [{"sampler": 0, "target": target}]}]
    if skinned:
        arrays |= {
            "JOINTS_0": np.tile(np.array([0, 1, 0, 0], "u1"), (len(share), 1)),
            "WEIGHTS_0": np.c_[share, 1 - share, 0 * share, 0 * share],
        }
        write_gltf(folder, arrays, animations=animations, nodes=[{"mesh": 0, "skin": 0}, {}, {}], skins=[{"joints": [1, 2]}])
    else:
        write_gltf(folder, {**arrays, "bend": arrays["NORMAL"] * share}, animations=animations, primitive={"targets": [{"POSITION": 5}]})


def scattered(count: int) -> np.ndarray:
    return np.random.default_rng(1).random((count, 3), "f4") * np.array([4, 1, 4], "f4")


def balls(folder: Path, count: int, material: str, lights: int = 0) -> None:
    text = "version = 1\n[[object]]\nshape = 'plane'\nposition = [2, -0.3, 2]\nscale = 5\n"
    for place in scattered(count).tolist():
        text += f"[[object]]\nshape = 'sphere'\nposition = {place}\nscale = {2 / count**0.5}\nmaterial = {{ {material} }}\n"
    for place in scattered(lights).tolist():
        text += f"[[light]]\nkind = 'point'\nposition = {place}\nintensity = 0.02\nrange = {3 / lights ** (1 / 3)}\n"
    (folder / "scene.toml").write_text(text)
    if "shader" in material:
        (folder / "toon.wgsl").write_text((ROOT / "examples/toon.wgsl").read_text())


def small_files(folder: Path, count: int) -> None:
    for k in range(count):
        trimesh.creation.cylinder(1, 1 + k / count).export(folder / f"{k}.{('glb', 'obj', 'stl', 'ply')[k % 4]}")


@dataclasses.dataclass
class Case:
    """`write` makes the input at a scale of 1 or 10. If `grows`, the scale is the picture's instead."""

    write: Callable[[Path, int], None]
    size: tuple[int, int] = (1024, 1024)
    frames: int = 1
    overlays: bool = False
    grows: bool = False


CASES = {
    "skinning, 50,000 triangles, 10 frames": Case(lambda folder, n: animated(folder, 50_000 * n, True), frames=10),
    "morphs, 50,000 triangles, 10 frames": Case(lambda folder, n: animated(folder, 50_000 * n, False), frames=10),
    "glass, 30 balls": Case(lambda folder, n: balls(folder, 30 * n, "transmission = 1, thickness = 1, roughness = 0.1")),
    "100 point lights": Case(lambda folder, n: balls(folder, 30, "", 100 * n)),
    "200,000 points": Case(lambda folder, n: write_gltf(folder, {"POSITION": hills(400_000 * n)["POSITION"]}, 0)),
    "100,000 lines": Case(lambda folder, n: write_gltf(folder, {"POSITION": hills(400_000 * n)["POSITION"][: 200_000 * n]}, 1)),
    "a user's shader, 30 balls": Case(lambda folder, n: balls(folder, 30 * n, "shader = 'toon.wgsl'")),
    "overlays, 100,000 triangles": Case(lambda folder, n: write_gltf(folder, hills(100_000 * n)), overlays=True),
    "2428×1366 pixels, to 8K": Case(lambda folder, _: write_gltf(folder, hills(100_000)), (7680, 4320), grows=True),
    "2 million triangles": Case(lambda folder, n: write_gltf(folder, hills(2_000_000 * n))),
    "100 small files, 256×256": Case(lambda folder, n: small_files(folder, 100 * n), (256, 256)),
    "encoding 10 unlit PNGs of 648×648": Case(lambda folder, _: balls(folder, 30, "unlit = true"), (2048, 2048), grows=True, frames=10),
}


def run(*command: object) -> tuple[float, int]:
    """Milliseconds and megabytes."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", *map(str, command)], check=True, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
    return min(times) * 1000, int(done.stderr.split()[-1]) >> 10


def measure(case: Case, scale: int, rust: str) -> list[tuple[float, int] | None]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
        case.write(Path(folder), scale)
        width, height = (round(side * (scale / 10) ** 0.5) if case.grows else side for side in case.size)
        inputs = [path for path in Path(folder).iterdir() if path.suffix != ".wgsl"]
        options = ["--grid", "--edges", "--outline", "body"] * case.overlays
        options += ["--frames", str(case.frames), *["--turntable"] * case.grows] * (case.frames > 1)
        job = folder, width, height, case.frames, "overlays" if case.overlays else "plain", out
        return [
            run(sys.argv[1], "render", *inputs, "-o", out + os.sep, "--size", f"{width}x{height}", *options),
            run(rust, *job),
            None if case.overlays else run(sys.executable, "-c", PYTHON, *job),
        ]


def main() -> None:
    built = subprocess.check_output(["cargo", "bench", "--no-run", "--bench", "job", "--message-format", "json"], cwd=ROOT, text=True)
    rust = [found for line in built.splitlines() if "/job-" in (found := json.loads(line).get("executable") or "")][0]
    print("| Job | Command, ms | Rust | Python | Memory, MB |\n|---|--:|--:|--:|--:|")
    for name, case in CASES.items():
        if any(word in name for word in sys.argv[2:] or [""]):
            pairs = list(zip(measure(case, 1, rust), measure(case, 10, rust), strict=True))
            times = [f"{small[0]:.0f} / {large[0]:.0f}" if small and large else "–" for small, large in pairs]
            print(f"| {name} |", *(f"{cell} |" for cell in times), " / ".join(str(side[1]) for side in pairs[0] if side), "|", flush=True)


if __name__ == "__main__":
    main()
