"""The whole process of making one 512×512 picture, beside F3D. Needs `pip install f3d trimesh` and Debian's libosmesa6.

`python first_picture.py RASTRUM MODEL...` also times an STL of 1.3 million triangles. Both sides light the model with an
environment, tone-map and anti-alias it; only Rastrum draws shadows.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trimesh

F3D = """
import sys, f3d
f3d.Engine.autoload_plugins()
engine = f3d.Engine.create_osmesa()
engine.options.update({"render.hdri.ambient": True, "render.effect.tone_mapping": True, "render.effect.antialiasing.mode": "fxaa"})
engine.window.size = 512, 512
engine.scene.add(sys.argv[1])
engine.window.render_to_image(True).save(sys.argv[2])
"""
PLAIN = F3D.replace('"render.hdri.ambient": True', '"render.hdri.ambient": False')


def milliseconds(*command: str | Path) -> float:
    """The median of five runs, after one that fills the caches."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ball, picture = Path(scratch, "ball.stl"), Path(scratch, "picture.png")
        trimesh.creation.icosphere(8).export(ball)
        print("| Model | Rastrum, ms | F3D | Ratio | F3D with no environment | Ratio |\n|---|--:|--:|--:|--:|--:|")
        for model in [*map(Path, sys.argv[2:]), ball]:
            own = milliseconds(sys.argv[1], "render", model, "-o", picture, "--size", "512x512")
            peers = [milliseconds(sys.executable, "-c", script, model, picture) for script in (F3D, PLAIN)]
            print(f"| {model.name} | {own:.0f} |", *(f"{peer:.0f} | {peer / own:.1f} |" for peer in peers), flush=True)


if __name__ == "__main__":
    main()
