"""Calls that must give the right result or an error, and never a wrong result."""

import copy
import json
import pickle
import threading

import numpy as np
import pytest
import trimesh

import rastrum


def render_center(scene, camera, **settings):
    return rastrum.render(scene, camera, **settings).color[16, 16].tolist()


def test_what_an_add_method_returns_addresses_its_own_object(square):
    scene = rastrum.Scene()
    cube = scene.add_shape("cube")
    additions = [
        scene.add_shape("sphere", id=1),
        scene.add_mesh(*square, id=1),
        scene.add_points(square[0], id=1),
        scene.add_group(id=1),
        scene.add_instance(cube, id=1),
        scene.add_light(id=1),
        scene.add_model(trimesh.creation.box().scene(), id=1),
    ]
    assert additions == [cube] * 7 and json.dumps(cube) == f"{cube}" == repr(cube) == "1"
    poses = np.tile(np.eye(4), (7, 1, 1))
    poses[:, 0, 3] = np.arange(1, 8)
    scene.set_poses(copy.deepcopy(additions), poses)
    assert [scene.pose(added)[0, 3] for added in [cube, *additions]] == list(range(8))
    assert scene.pose(pickle.loads(pickle.dumps(additions[0])))[0, 3] == 0, "a plain id is the first object that has it"

    scene.set_id(additions[0], 5)
    scene.remove(*additions)
    assert scene.bounds.tolist() == [[-0.5] * 3, [0.5] * 3]
    with pytest.raises(KeyError, match="removed"):
        scene.remove(additions[1])


@pytest.mark.parametrize("offset", [0, 5_000_000])
def test_a_files_own_vertices_leave_its_mesh_as_it_is(tmp_path, offset):
    sphere = trimesh.creation.icosphere(2).apply_translation((offset, 0, 0))
    sphere.export(tmp_path / "sphere.obj", include_normals=False)
    scene = rastrum.load(tmp_path / "sphere.obj")
    camera = rastrum.Camera.orbit(scene, size=(48, 48))
    expected = rastrum.render(scene, camera, "depth").depth
    scene.update_vertices(1, sphere.vertices)
    assert np.allclose(rastrum.render(scene, camera, "depth").depth, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("color", "expected"),
    [
        ([1, 1, 1], "white"),
        ([1, 1, 1, 255], "white"),
        ([255, 255, 255, 1], "white"),
        ((1, 0, 0, 128), "#ff000080"),
        (np.array([1, 0, 0]), "red"),
        (np.array([1, 1, 1, 255], np.uint8), "#010101"),
    ],
)
def test_a_colour_means_the_same_with_and_without_an_alpha(square, front, color, expected):
    scenes = rastrum.Scene(), rastrum.Scene()
    for scene, given in zip(scenes, (color, expected), strict=True):
        scene.add_mesh(*square, material=rastrum.Material(given, unlit=True))
    assert render_center(scenes[0], front) == render_center(scenes[1], front)


@pytest.mark.parametrize(("extension", "expected"), [("glb", [188, 137, 99, 255]), ("ply", [128, 64, 32, 255])])
def test_trimesh_vertex_colours_are_linear_only_if_they_came_from_gltf(tmp_path, square, front, extension, expected):
    path = tmp_path / f"square.{extension}"
    trimesh.Trimesh(*square, vertex_colors=[[128, 64, 32, 255]] * 4).export(path)
    for source in (path, trimesh.load(path), trimesh.load(path, force="mesh")):
        scene = rastrum.Scene()
        scene.add_model(source, material=rastrum.Material(unlit=True))
        assert render_center(scene, front) == pytest.approx(expected, abs=1)


def test_each_face_of_a_trimesh_multi_material_has_its_own_material(square, front):
    materials = [trimesh.visual.material.PBRMaterial(baseColorFactor=[0, 0, 0, 255], emissiveFactor=light) for light in np.eye(3)]
    visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.MultiMaterial(materials), face_materials=[2, 0])
    scene = rastrum.Scene()
    scene.set_environment(None)
    added = scene.add_model(trimesh.Trimesh(*square, visual=visual), name="square")
    frame = rastrum.render(scene, front, ["color", "ids"], tonemap="none")
    assert [frame.color[20, 20].tolist(), frame.color[12, 12].tolist()] == [[0, 0, 255, 255], [255, 0, 0, 255]]
    assert set(frame.ids.ravel()) == {0, added} and scene.names == {added: "square"}


def test_a_blended_surface_counts_above_the_alpha_threshold(square, front):
    scene = rastrum.Scene()
    added = scene.add_mesh(*square, material=rastrum.Material((1, 0, 0, 0.4)))
    assert [rastrum.render(scene, front, "ids", **settings).ids[16, 16] for settings in ({}, {"alpha_threshold": 0.5})] == [added, 0]


def test_all_cameras_of_one_call_see_one_state_while_another_thread_edits(front):
    scene = rastrum.Scene()
    cube = scene.add_shape("cube")
    has_ended = threading.Event()

    def keep_moving():
        pose = np.eye(4)
        while not has_ended.is_set():
            pose[2, 3] = (pose[2, 3] + 0.001) % 1
            scene.set_pose(cube, pose)

    editor = threading.Thread(target=keep_moving)
    editor.start()
    try:
        depths = [rastrum.render(scene, [front] * 600, "depth").depth[:, 16, 16] for _ in range(10)]
    finally:
        has_ended.set()
        editor.join()
    assert [len(set(call)) for call in depths] == [1] * 10 and len(np.unique(depths)) > 1


def test_a_file_with_nothing_to_draw_raises_unless_that_is_allowed():
    empty = b'{"asset": {"version": "2.0"}}'
    with pytest.raises(rastrum.LoadError, match="nothing to draw"):
        rastrum.load(empty)
    assert rastrum.load(empty, allow_empty=True).bounds is None
