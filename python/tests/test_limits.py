"""Timeouts, memory limits and interrupts, and the example service that relies on them."""

import json
import os
import pickle
import runpy
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import trimesh

import rastrum

SERVICE = Path(__file__).parents[1] / "examples/thumbnail_service.py"
MANY_POINTS = json.dumps(
    {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
        "accessors": [{"componentType": 5126, "type": "VEC3", "count": 9_000_000}],
    }
).encode()


@pytest.fixture
def slow_scene():
    """A frame of it takes minutes."""
    scene = rastrum.Scene()
    first = scene.add_shape("cube", material=rastrum.Material("#ff000050"))
    for _ in range(20_000):
        scene.add_instance(first)
    return scene


@pytest.fixture
def schedule_alarm():
    """Yields a function that has `handler` called from a signal in the middle of the next call."""
    previous_handler = signal.getsignal(signal.SIGALRM)

    def set_handler(handler):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.3)

    yield set_handler
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous_handler)


def test_a_timeout_ends_one_long_frame_and_the_renderer_goes_on(slow_scene, front):
    renderer = pickle.loads(pickle.dumps(rastrum.Renderer(timeout=0.3, limit={"memory": "1G"})))
    with pytest.raises(TimeoutError, match="timeout of 0.3 s"):
        renderer.render(slow_scene, rastrum.Camera.orbit(slow_scene, size=(1024, 1024)))
    scene = rastrum.Scene()
    scene.add_shape("cube")
    assert np.array_equal(renderer.render(scene, front, timeout=None).color, rastrum.render(scene, front).color)


def test_limits_raise_memory_error_or_name_the_limit(front):
    with pytest.raises(MemoryError, match="memory limit of 67108864"):
        rastrum.load(MANY_POINTS, limit={"memory": "64M"})
    with pytest.raises(TimeoutError):
        rastrum.load(MANY_POINTS, timeout=1e-9)
    with pytest.raises(rastrum.LoadError, match="triangles limit of 1000"):
        rastrum.load(MANY_POINTS, limit={"triangles": 1e3})
    with pytest.raises(ValueError, match="the limits are memory"):
        rastrum.load(MANY_POINTS, limit={"ram": 1})
    scene = rastrum.Scene()
    scene.add_shape("cube")
    with pytest.raises(MemoryError, match="output images"):
        rastrum.render(scene, front.replace(size=(4096, 4096)), limit={"memory": 2**24})


@pytest.mark.skipif(sys.platform != "linux", reason="sets RLIMIT_AS")
@pytest.mark.parametrize(
    "statement",
    [
        f"scene = rastrum.load({MANY_POINTS.replace(b'9000000', b'20000000')!r}); rastrum.render(scene, rastrum.Camera.orbit(scene))",
        "rastrum.render(scene, rastrum.Camera.orbit(scene, size=(2048, 2048)), supersample=8, msaa=1)",
        "scene.set_material(1, rastrum.Material(texture=np.ones((9000, 9000, 4), np.uint8)[::1])); rastrum.render(scene, camera)",
        "scene.add_points(np.zeros((15_000_000, 3))); rastrum.render(scene, camera)",
    ],
    ids=["points", "supersampling", "texture", "arrays"],
)
def test_the_default_budget_follows_the_processs_memory_cap(statement):
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
import numpy as np, rastrum
scene = rastrum.Scene()
scene.add_shape("cube")
camera = rastrum.Camera.orbit(scene)
try:
    {statement}
except MemoryError:
    print("refused")
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "refused\n"


def test_an_interrupt_ends_one_long_frame_or_a_datasets_view(slow_scene, schedule_alarm, tmp_path):
    schedule_alarm(lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        rastrum.render(slow_scene, rastrum.Camera.orbit(slow_scene, size=(1024, 1024)))

    (tmp_path / "slow.toml").write_text("version = 1\n" + "[[object]]\nshape = 'cube'\nmaterial = { color = '#ff000050' }\n" * 20_000)
    schedule_alarm(lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        rastrum.dataset(tmp_path / "slow.toml", tmp_path / "out", views=1)
    assert not list((tmp_path / "out").rglob(".rastrum-*"))
    trimesh.creation.box().export(tmp_path / "box.stl")
    assert rastrum.dataset(tmp_path / "box.stl", tmp_path / "out", views=1).written == 1, "the directory is unlocked"


def test_a_signal_handler_that_edits_the_scene_being_rendered_raises_and_does_not_deadlock(slow_scene, schedule_alarm):
    camera = rastrum.Camera.orbit(slow_scene, size=(1024, 1024))
    schedule_alarm(lambda: slow_scene.set_visible(1, False))
    with pytest.raises(RuntimeError, match="signal handler"):
        rastrum.render(slow_scene, camera)


def test_bytes_and_no_external_files_open_nothing(tmp_path):
    (tmp_path / "m.obj").write_text("mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    (tmp_path / "m.mtl").write_text("newmtl it\n")
    with pytest.warns(UserWarning, match="external files are disabled"):
        rastrum.load(tmp_path / "m.obj", no_external_files=True)
    with pytest.raises(rastrum.LoadError, match="must end in .toml"):
        rastrum.load(b"version = 1\n[[object]]\nshape = 'cube'")


def test_the_service_refuses_oversized_and_empty_uploads_and_goes_on():
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ThreadingHTTPServer(("127.0.0.1", 0), runpy.run_path(SERVICE)["Thumbnails"]) as server:

        def post_model(model):
            threading.Thread(target=server.handle_request).start()
            try:
                return direct.open(f"http://127.0.0.1:{server.server_port}", model).status
            except urllib.error.HTTPError as error:
                return error.code

        models = MANY_POINTS, b'{"asset": {"version": "2.0"}}', trimesh.creation.box().export(file_type="glb")
        assert [post_model(model) for model in models] == [413, 422, 200]
