import json
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest
import trimesh
from distributed import Client

import rastrum

OPTIONS = {"views": 3, "size": (96, 72)}


def read(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(folder, pattern, count=1):
    deadline = time.monotonic() + 60
    while len(list(folder.glob(pattern))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def distance_from_box(points, half_size):
    return abs((abs(points) - half_size).max(axis=1))


def test_nerf_views_read_back_as_one_surface(models, tmp_path):
    assert rastrum.dataset(models / "box1.glb", tmp_path / "out", **OPTIONS) == rastrum.DatasetReport(1, 0, {})
    folder = tmp_path / "out/box1"
    meta = read(folder / "transforms.json")
    assert meta["fl_x"] == pytest.approx(0.5 * meta["w"] / np.tan(0.5 * meta["camera_angle_x"])) and len(meta["frames"]) == 3
    for frame in meta["frames"]:
        depth, pose = read(folder / frame["depth_path"]) * meta["integer_depth_scale"], np.array(frame["transform_matrix"])
        y, x = np.nonzero(depth)
        rays = np.c_[(x + 0.5 - meta["cx"]) / meta["fl_x"], (meta["cy"] - y - 0.5) / meta["fl_y"], -np.ones(len(x))]
        points = rays * depth[y, x, None] @ pose[:3, :3].T + pose[:3, 3] - (1, 2, 3)
        assert len(points) > 300 and distance_from_box(points, (0.2, 0.1, 0.05)).max() < 2e-4
        assert np.array_equal(read(folder / frame["silhouette_path"]), (depth > 0) * 255) and read(folder / frame["file_path"]).shape == (
            72,
            96,
            4,
        )
        normals = read(folder / frame["normal_file_path"])[y, x, ::-1] / 32767.5 - 1
        assert np.allclose((normals * points).sum(axis=1), abs(normals) @ (0.2, 0.1, 0.05), atol=5e-4)


def test_bop_views_read_back_as_the_written_model(models, tmp_path):
    rastrum.dataset([models / "box0.obj", models / "box1.glb"], tmp_path / "out", format="bop", **OPTIONS)
    root, folder = tmp_path / "out", tmp_path / "out/train/000002"
    info, model = read(root / "models/models_info.json")["2"], trimesh.load(root / "models/obj_000002.ply")
    assert [info[key] for key in ("size_x", "size_y", "size_z", "min_z")] == pytest.approx([400, 100, 200, -100], abs=0.01)
    assert info["diameter"] == pytest.approx(np.linalg.norm([400, 100, 200]), rel=1e-4) and model.volume == pytest.approx(8e6, rel=1e-4)
    for view, camera in read(folder / "scene_camera.json").items():
        (truth,), (seen,) = read(folder / "scene_gt.json")[view], read(folder / "scene_gt_info.json")[view]
        depth = read(folder / f"depth/{int(view):06}.png") * camera["depth_scale"]
        y, x = np.nonzero(read(folder / f"mask_visib/{int(view):06}_000000.png"))
        points = np.c_[x, y, np.ones(len(x))] @ np.linalg.inv(np.reshape(camera["cam_K"], (3, 3))).T * depth[y, x, None]
        assert distance_from_box((points - truth["cam_t_m2c"]) @ np.reshape(truth["cam_R_m2c"], (3, 3)), model.bounds[1]).max() < 0.2
        assert (truth["obj_id"], seen["px_count_visib"], seen["bbox_obj"]) == (2, len(x), [x.min(), y.min(), np.ptp(x), np.ptp(y)])
    assert read(folder / "rgb/000000.png").shape == (72, 96, 3) and read(root / "camera.json")["cx"] == 47.5


def test_the_seed_decides_the_views_and_other_settings_do_not_mix(models, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        rastrum.dataset(models / "box0.obj", tmp_path / name, seed=seed, **OPTIONS)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert read(tmp_path / "a/box0/transforms.json") != read(tmp_path / "c/box0/transforms.json")
    with pytest.raises(rastrum.RenderError, match="begun with ground"):
        rastrum.dataset(models / "box0.obj", tmp_path / "a", seed=1, ground=True, **OPTIONS)
    with pytest.raises(rastrum.RenderError, match="no dataset"):
        rastrum.dataset(models, models)


@pytest.mark.parametrize("layout", ["nerf", "bop"])
def test_a_killed_run_resumes_without_redoing_anything(models, tmp_path, layout):
    words = ["dataset", models, "-o", tmp_path / "out", "--views", "40", "--size", "96x72", "--format", layout]
    with subprocess.Popen([sys.executable, "-m", "rastrum", *words]) as run:
        wait_for(tmp_path / "out", "**/normal*/0*.png", 50)
        run.kill()
    made = {path: path.stat().st_ino for path in (tmp_path / "out").glob("**/normal*/0*.png")}
    report = rastrum.dataset(models, tmp_path / "out", views=40, size=(96, 72), format=layout)
    rastrum.dataset(models, tmp_path / "whole", views=40, size=(96, 72), format=layout)
    assert report.written > 0 and contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert sum(path.stat().st_ino != inode for path, inode in made.items()) <= 2, "only views that were being put in place"


def test_a_cluster_that_loses_a_worker_writes_what_a_local_run_does(models, tmp_path):
    (models / "broken.stl").write_text("solid\nfacet")
    options, address = {"views": 40, "size": (128, 128), "format": "bop"}, str(tmp_path / "scheduler.json")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", address]
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", "0", *common]
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny", *common]
    processes = [subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.DEVNULL) for words in (scheduler, worker, worker)]
    try:
        with Client(scheduler_file=address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            killer = threading.Thread(target=lambda: (wait_for(tmp_path / "cluster", "train/*/rgb/000005.png", 2), processes[1].kill()))
            killer.start()
            report = rastrum.dataset(models, tmp_path / "cluster", client=client.scheduler.address, **options)
            assert processes[1].poll() is not None
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert report == rastrum.dataset(models, tmp_path / "local", **options)
    assert report.written == 6 and "truncated" in report.failed[str(models / "broken.stl")]
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_a_model_is_known_by_its_bytes(tmp_path):
    model, out = tmp_path / "part.stl", tmp_path / "out"
    trimesh.creation.box().export(model)
    with pytest.raises(rastrum.RenderError, match="absent.hdr"):
        rastrum.dataset(model, out, environment="absent.hdr", **OPTIONS)
    assert rastrum.dataset(model, out, exposure=1, **OPTIONS).written == 1
    trimesh.creation.box().export(model)
    assert rastrum.dataset(model, out, exposure=1.0, **OPTIONS).skipped == 1
    trimesh.creation.box((2, 1, 1)).export(model)
    with pytest.raises(rastrum.RenderError, match="part.stl has changed"):
        rastrum.dataset(model, out, **OPTIONS)


def test_the_report_lists_what_the_search_omitted_and_each_models_limit(models, tmp_path):
    (models / "chair.fbx").write_text("; FBX 7.4")
    report = rastrum.dataset(models, tmp_path / "out", limit={"memory": "1K"}, **OPTIONS)
    assert report.omitted == {str(models / "chair.fbx"): "its format is not supported"}
    assert len(report.failed) == 6 and all("memory limit of 1024" in message for message in report.failed.values())
    assert rastrum.dataset(models, tmp_path / "out", timeout=60, **OPTIONS).written == 6
