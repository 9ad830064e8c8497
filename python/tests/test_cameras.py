import pickle

import cv2
import numpy as np
import pytest
import trimesh

import rastrum

K = np.array([[540.0, 0, 301.7], [0, 505.0, 260.2], [0, 0, 1]])
TURN, SHIFT = np.array([0.3, -0.5, 0.2]), np.array([0.1, -0.05, 2.0])
EXTRINSICS = np.c_[cv2.Rodrigues(TURN)[0], SHIFT]


@pytest.fixture
def camera():
    return rastrum.Camera.from_opencv(K, EXTRINSICS, size=(640, 480))


@pytest.mark.parametrize("msaa", [1, 4])
def test_depth_matches_a_ray_cast_to_a_hundredth_of_a_millimetre(camera, msaa):
    mesh = trimesh.creation.icosphere(2, 0.5)
    depth = rastrum.render(rastrum.load(mesh), camera, ["color", "depth"], msaa=msaa).depth[::8, ::8]
    x, y = np.meshgrid(np.arange(0, 640, 8), np.arange(0, 480, 8))
    rays = np.stack([x, y, np.ones_like(x)], -1) @ np.linalg.inv(K).T
    a, b, c = (mesh.triangles @ EXTRINSICS[:, :3].T + SHIFT).transpose(1, 0, 2)
    inside = np.all([rays @ np.cross(p, q).T <= 0 for p, q in ((a, b), (b, c), (c, a))], axis=0)
    normals = np.cross(b - a, c - a)
    cast = np.where(inside, (normals * a).sum(-1) / (rays @ normals.T), np.inf).min(-1)
    both = np.isfinite(cast) & np.isfinite(depth)
    assert both.sum() > 500 and (np.isfinite(cast) != np.isfinite(depth)).sum() <= 1
    assert np.median(abs(cast[both] - depth[both])) < 1e-5


def test_points_that_opencv_projects_land_on_their_pixels(camera):
    points, scene = np.random.default_rng(1).uniform(-0.45, 0.45, (40, 3)), rastrum.Scene()
    ids = [scene.add_points([point], material=rastrum.Material(point_size=1)) for point in points]
    pixels = cv2.projectPoints(points, TURN, SHIFT, K, None)[0].reshape(-1, 2).round().astype(int)
    assert rastrum.render(scene, camera, "ids").ids[pixels[:, 1], pixels[:, 0]].tolist() == ids


def test_a_camera_gives_back_its_intrinsics_and_both_poses_and_pickles(camera):
    assert np.allclose(camera.K, K) and np.allclose(camera.world_to_camera[:3], EXTRINSICS)
    assert np.allclose(camera.camera_to_world, np.linalg.inv(camera.world_to_camera) @ np.diag([1, -1, -1, 1]))
    copy = pickle.loads(pickle.dumps(camera))
    assert copy == camera and np.array_equal(copy.K, camera.K)
    level = rastrum.Camera.from_opengl(np.eye(4), size=(40, 20), fov=90)
    assert np.allclose(level.K, [[10, 0, 19.5], [0, 10, 9.5], [0, 0, 1]])
    assert np.allclose(rastrum.Camera.look_at((0, 0, 0), (0, 0, -1)).camera_to_world, np.eye(4))


def test_depth_converts_to_points_on_the_surface(camera):
    scene = rastrum.Scene()
    scene.add_shape("cube")
    frame = rastrum.render(scene, [camera, rastrum.Camera.orbit(scene, 200, -30)], "depth")
    points = frame.point_cloud()
    assert len(points) == np.isfinite(frame.depth).sum() > 100_000 and np.allclose(abs(points).max(axis=1), 0.5, atol=1e-4)


def test_survey_coordinates_keep_their_precision():
    scene = rastrum.load(b"v 500000 5400000 0\nv 500001 5400000 0\nv 500000 5400001 0\nf 1 2 3")
    camera = rastrum.Camera.look_at((500000.25, 5400000.25, 2), (500000.25, 5400000.25, 0), size=(1, 1))
    assert np.allclose(rastrum.render(scene, camera, "depth").point_cloud(), [[500000.25, 5400000.25, 0]], rtol=0, atol=1e-6)


def test_cameras_stack_in_their_viewports(front):
    scene = rastrum.Scene()
    scene.add_shape("cube", material=rastrum.Material("red", unlit=True))
    scene.add_shape("sphere", material=rastrum.Material("lime", unlit=True), layer=1)
    left = front.replace(viewport=(0, 0, 0.5, 1), layers=[0], background="white")
    right = front.replace(viewport=(0.5, 0, 0.5, 1), layers=[1], ortho_height=2)
    color = rastrum.render_stack(scene, [left, right], size=(64, 32)).color
    assert color[[0, 16, 16, 0], [0, 16, 48, 63]].tolist() == [[255] * 4, [255, 0, 0, 255], [0, 255, 0, 255], [0] * 4]


def test_a_scene_file_brings_its_cameras(tmp_path):
    path = tmp_path / "scene.toml"
    path.write_text("version = 1\n[[object]]\nshape = 'cube'\n[[camera]]\nname = 'side'\nposition = [3, 0, 0]")
    scene = rastrum.load(path)
    own, alone = rastrum.render_stack(scene, outputs="depth", size=(9, 9)), rastrum.render(scene, scene.cameras((9, 9))["side"], "depth")
    assert own.depth[4, 4] == pytest.approx(2.5) and np.allclose(own.depth, alone.depth)


def test_resized_and_orthographic_cameras_see_the_same_surface(square, front):
    scene = rastrum.Scene()
    scene.add_mesh(*square)
    for camera in (front.replace(size=(330, 165)), front.replace(size=(330, 165), ortho_height=3)):
        points = rastrum.render(scene, camera, "depth").point_cloud()
        assert np.allclose([points.min(0), points.max(0)], [[-1, -1, 0], [1, 1, 0]], atol=0.03)
