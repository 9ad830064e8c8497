"""Threads, forks, signals, memory and the command."""

import os
import runpy
import signal
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import rastrum

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def scene():
    scene = rastrum.Scene()
    scene.add_shape("sphere")
    return scene


def test_threads_get_the_same_images_from_shared_and_own_renderers(scene):
    cameras, shared = [rastrum.Camera.orbit(scene, 40 * k, size=(200, 200)) for k in range(12)], rastrum.Renderer()
    wanted = rastrum.render(scene, cameras).color
    with ThreadPoolExecutor(4) as pool:
        for render in (rastrum.render, shared.render):
            assert np.array_equal([frame.color for frame in pool.map(render, [scene] * 12, cameras)], wanted)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_after_a_render_can_render(scene):
    camera, renderer = rastrum.Camera.orbit(scene), rastrum.Renderer(threads=3)
    wanted, _ = renderer.render(scene, camera).color, rastrum.render(scene, camera)
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(not all(np.array_equal(render(scene, camera).color, wanted) for render in (renderer.render, rastrum.render)))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_render_can_change_the_scene(scene):
    camera, has_begun, has_ended = rastrum.Camera.orbit(scene), threading.Event(), threading.Event()

    def render_on():
        while not has_ended.is_set():
            rastrum.render(scene, [camera] * 8)
            has_begun.set()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(render_on)
        has_begun.wait(30)
        if (child := os.fork()) == 0:
            signal.alarm(30)
            scene.remove(*scene.names)
            os._exit(bool(rastrum.render(scene, camera).color.any()))
        has_ended.set()
    assert os.waitpid(child, 0)[1] == 0


def test_another_thread_runs_during_a_render_and_can_interrupt_it(scene):
    for _ in range(60):
        scene.add_shape("sphere")
    out = rastrum.Frame(ids=np.zeros((50_000, 16, 16), np.uint32))

    def interrupt_once_begun():
        while not out.ids[0].any():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rastrum.render(scene, [rastrum.Camera.orbit(scene, size=(16, 16))] * 50_000, out=out)
    assert not out.ids[-1].any()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_calls_and_many_objects_do_not_grow_memory(scene):
    camera, renderer = rastrum.Camera.look_at((0, 0, 3), (0, 0, 0), size=(8, 8)), rastrum.Renderer(threads=1, shadows=False)
    scene.remove(*scene.names)

    def resident_after(calls):
        for _ in range(calls // 50):
            part = scene.add_shape("cube", material=rastrum.Material(texture=np.ones((8, 8))))
            for _ in range(50):
                renderer.render(scene, camera)
            scene.remove(part)
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    warm = resident_after(5000)
    assert resident_after(100_000) - warm < 1 << 20


def test_the_gpu_draws_what_the_cpu_does(scene):
    try:
        gpu = rastrum.Renderer("gpu")
    except rastrum.RenderError:
        assert "CI" not in os.environ
        pytest.skip("no GPU adapter")
    ours, theirs = (renderer.render(scene, rastrum.Camera.orbit(scene, size=(64, 64))).color for renderer in (rastrum.Renderer(), gpu))
    assert "GPU" in gpu.device and (abs(ours.astype(int) - theirs).max(-1) > 8).mean() < 0.01


def test_the_command_is_installed_and_needs_no_environment(models, tmp_path):
    command = Path(sys.executable).with_name("rastrum")
    subprocess.run([command, "render", models / "box1.glb", "-o", tmp_path / "a.png", "--size", "32x32"], env={}, check=True)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert subprocess.run([command, "render", "absent.glb", "-o", tmp_path / "b.png"], capture_output=True).returncode == 1


def test_the_examples_run(models, tmp_path):
    def run(*words):
        return subprocess.check_output([sys.executable, EXAMPLES / words[0], *words[1:]], cwd=tmp_path, text=True)

    assert "gold is near" in run("robot_camera.py") and "1 written" in run("make_dataset.py", models / "box0.obj", "out")
    with ThreadingHTTPServer(("127.0.0.1", 0), runpy.run_path(EXAMPLES / "thumbnail_service.py")["Thumbnails"]) as server:
        threading.Thread(target=server.handle_request).start()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{server.server_port}", (models / "box1.glb").read_bytes()).read().startswith(b"\x89PNG")
