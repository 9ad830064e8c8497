"""The manual's snippets run. Those in Rust are doctests; `console` and `py` mark the few that need more than a test has."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

import rastrum

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPET = re.compile(r"^```(python|sh|toml|wgsl)\n(.*?)^```", re.M | re.S)


def add_animation(tree):
    floats = [accessor for accessor in tree["accessors"] if accessor["componentType"] == 5126][0]
    keys = {"bufferView": floats["bufferView"], "componentType": 5126, "count": 1}
    tree["accessors"] += [{**keys, "type": "SCALAR"}, {**keys, "type": "VEC3"}]
    sampler = {"input": len(tree["accessors"]) - 2, "output": len(tree["accessors"]) - 1}
    tree["animations"] = [{"samplers": [sampler], "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]}]


@pytest.fixture
def home(models, monkeypatch):
    """A folder with the files that the snippets name."""
    monkeypatch.chdir(models.parent)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    box = trimesh.creation.box(bounds=[[0, 0, 0], [1, 1, 1]])
    box.export("part.stl")
    Path("model.glb").write_bytes(trimesh.exchange.gltf.export_glb(box.scene(), tree_postprocessor=add_animation))
    Path("park.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([128, 128, 128, 129] * 8))


@pytest.mark.parametrize("page", [page for page in PAGES if SNIPPET.search(page.read_text())], ids=lambda page: page.name)
def test_snippets_run(page, home):
    names = {}
    for language, text in SNIPPET.findall(page.read_text()):
        if language == "python":
            exec(text, names)
        elif language == "sh":
            subprocess.run(["sh", "-ec", text], check=True)
        elif language == "toml":
            Path("scene.toml").write_text(text)
            assert rastrum.render_stack(rastrum.load("scene.toml"), outputs="ids", size=(32, 32)).ids.any()
        else:
            scene = rastrum.Scene()
            scene.add_shape("sphere", material=rastrum.Material(shader=text))
            assert np.any(rastrum.render(scene, rastrum.Camera.orbit(scene, size=(32, 32))).color)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
