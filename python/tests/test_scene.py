import io
import json

import numpy as np
import pytest
import trimesh
from PIL import Image

import rastrum

RED, GREEN, BLUE = [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]


def moved(x=0, y=0, z=0):
    return trimesh.transformations.translation_matrix((x, y, z))


def middle(scene, camera, output="color", **settings):
    return getattr(rastrum.render(scene, camera, output, **settings), output)[16, 16].tolist()


def test_one_call_gives_all_four_images(square, front):
    scene = rastrum.Scene()
    part = scene.add_mesh(*square)
    frame = rastrum.render(scene, [front] * 2, outputs=["color", "depth", "ids", "normals"])
    found = [(image.shape, image.dtype.str[1:]) for image in (frame.color, frame.depth, frame.ids, frame.normals)]
    assert found == [((2, 33, 33, 4), "u1"), ((2, 33, 33), "f4"), ((2, 33, 33), "u4"), ((2, 33, 33, 3), "f4")]
    assert frame.depth[1, 16, 16] == pytest.approx(5) and frame.depth[1, 0, 0] == np.inf
    assert frame[1].ids[16, 16] == part and np.allclose(frame.normals[0, 16, 16], [0, 0, 1], atol=1e-5)
    alone = rastrum.render(scene, front, ["depth"])
    assert (alone.color, alone.ids, alone.normals, alone.depth.shape) == (None, None, None, (33, 33))


def test_ids_are_stable_can_be_assigned_and_map_to_names(square, front):
    scene = rastrum.Scene()
    first, second = scene.add_mesh(*square, name="near", pose=moved(z=1)), scene.add_mesh(*square, name="far", id=70_000)
    assert scene.names == {first: "near", 70_000: "far"} and middle(scene, front, "ids") == first
    scene.remove("near")
    assert middle(scene, front, "ids") == second
    third = scene.add_instance(second, pose=moved(z=2))
    scene.set_id(third, 9)
    assert third not in (first, second) and middle(scene, front, "ids") == 9
    scene.set_visible(9, False)
    assert middle(scene, front, "ids") == second
    with pytest.raises(KeyError, match=str(first)):
        scene.set_pose(first, np.eye(4))


def test_poses_parents_and_vertices_change_what_is_drawn(front):
    scene, box = rastrum.Scene(), trimesh.creation.box()
    arm = scene.add_group()
    part = scene.add_mesh(box.vertices, box.faces, parent=arm)
    scene.set_poses([arm, part], [moved(z=1), moved(z=0.5)])
    assert middle(scene, front, "depth") == pytest.approx(3) and np.allclose(scene.pose(part), moved(z=0.5))
    scene.update_vertices(part, box.vertices @ [[1, 0, 1], [0, 1, 0], [0, 0, 2]])
    # Corners snap to 1/256 of a pixel, which on this slope is 0.25 mm.
    assert middle(scene, front, "depth") == pytest.approx(2.5, abs=2.5e-4)
    assert np.allclose(middle(scene, front, "normals"), np.array([-1, 0, 1]) / 2**0.5, atol=1e-3)


def test_arrays_of_any_strides_and_byte_order_work(square, front):
    def picture(vertices, faces):
        scene = rastrum.Scene()
        scene.add_mesh(vertices, faces)
        return rastrum.render(scene, front).color

    vertices, faces = square
    strided = np.asfortranarray(np.repeat(vertices, 2, axis=0).astype(">f4"))[::2], faces[::-1].astype("u1")[::-1]
    assert np.array_equal(picture(*strided), picture(vertices.tolist(), faces.tolist())) and picture(*square).any()


def test_textures_colours_and_shaders_paint_a_mesh(square, front):
    scene, halves = rastrum.Scene(), np.array([[RED] * 2, [BLUE] * 2], np.uint8)
    texture = rastrum.Texture(halves, nearest=True)
    part = scene.add_mesh(*square, uvs=[[0, 1], [1, 1], [1, 0], [0, 0]], material=rastrum.Material(texture=texture, unlit=True))
    assert rastrum.render(scene, front).color[[12, 20], 16].tolist() == [RED, BLUE]
    wgsl = """struct Tint { tint: vec3f } @group(2) @binding(0) var<uniform> material: Tint;
        @fragment fn forward(in: Surface) -> @location(0) vec4f { return vec4f(material.tint, 1.0); }"""
    scene.set_material(part, rastrum.Material(shader=wgsl, parameters={"tint": (0, 1, 0)}))
    assert middle(scene, front) == GREEN
    scene.add_mesh(*square, colors=[[0.2, 0.4, 1.0]] * 4, material=rastrum.Material(unlit=True), pose=moved(z=1))
    assert middle(scene, front) == [51, 102, 255, 255]
    with pytest.raises(rastrum.RenderError, match="glow:1:"):
        rastrum.Shader("@fragment fn forward() { oops }", "glow")


def test_lights_and_environments_give_the_light_they_should(square, front):
    scene = rastrum.Scene()
    scene.add_mesh(*square, material=rastrum.Material(specular=0))
    scene.set_environment(np.full((4, 8, 3), 0.25), intensity=2)
    assert middle(scene, front, tonemap="none")[0] == pytest.approx(188, abs=1)
    scene.set_environment(None)
    lamp = scene.add_light("spot", intensity=2 * np.pi, color="red", position=(0, 0, 2))
    assert middle(scene, front, tonemap="none") == pytest.approx([188, 0, 0, 255], abs=1)
    scene.remove(lamp)
    assert middle(scene, front) == [0, 0, 0, 255]


def test_trimesh_objects_keep_their_colours_textures_and_places(square, front):
    painted = trimesh.Trimesh(*square, face_colors=[RED, RED])
    image = Image.fromarray(np.array([[GREEN] * 8] * 4 + [[BLUE] * 8] * 4, np.uint8))
    textured = trimesh.Trimesh(*square, visual=trimesh.visual.TextureVisuals(uv=square[0][:, :2] / 2 + 0.5, image=image))
    both = trimesh.Scene()
    both.add_geometry(painted, transform=moved(x=2))
    both.add_geometry(textured)
    scene = rastrum.Scene()
    group = scene.add_model(both, name="both")
    frame = rastrum.render(scene, front, ["color", "ids"])
    assert frame.color[[16, 12, 20], [30, 16, 16], :3].argmax(-1).tolist() == [0, 1, 2] and set(frame.ids.flat) == {0, group}


def test_a_model_from_bytes_animates(front):
    data = np.array([-1, -1, 0, 1, -1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 2], "<f4").tobytes()
    accessors = [(0, "VEC3", 3), (36, "SCALAR", 2), (44, "VEC3", 2)]
    gltf = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "animations": [
            {"name": "lift", "samplers": [{"input": 1, "output": 2}], "channels": [{"target": {"node": 0, "path": "translation"}}]}
        ],
        "accessors": [{"bufferView": 0, "byteOffset": at, "componentType": 5126, "type": kind, "count": n} for at, kind, n in accessors],
        "bufferViews": [{"byteLength": len(data)}],
        "buffers": [{"uri": "data:,%" + data.hex("%"), "byteLength": len(data)}],
    }
    scene = rastrum.Scene()
    scene.add_model(json.dumps(gltf).encode(), pose=moved(z=1))
    scene.animate(0.25, "lift")
    assert scene.animations == [("lift", 1)] and middle(scene, front, "depth") == pytest.approx(3.5)


def test_a_frame_shows_and_saves_itself(square, front, tmp_path):
    scene = rastrum.Scene()
    scene.add_mesh(*square)
    for output in ("color", "depth", "ids", "normals"):
        shown = np.asarray(Image.open(io.BytesIO(rastrum.render(scene, [front] * 3, output)._repr_png_())))
        assert shown.shape == (66, 66, 4) and shown[[16, 49, 49, 0], [49, 16, 49, 0], 3].tolist() == [255, 255, 0, 0]
    frame = rastrum.render(scene, front)
    frame.save(tmp_path / "a.png")
    assert np.array_equal(np.asarray(Image.open(tmp_path / "a.png")), frame.color)


def test_wrong_arguments_are_named(square, front, tmp_path):
    scene, (vertices, faces) = rastrum.Scene(), square
    part = scene.add_mesh(*square)
    for name, call in [
        ("vertices", lambda: scene.add_mesh(vertices[:, :2], faces)),
        ("vertices", lambda: scene.add_mesh(vertices * np.nan, faces)),
        ("vertices", lambda: scene.add_mesh(vertices * 1e39, faces)),
        ("vertices", lambda: scene.add_mesh(vertices.astype(complex), faces)),
        ("vertices", lambda: scene.update_vertices(part, vertices[:3])),
        ("faces", lambda: scene.add_mesh(vertices, faces + 0.5)),
        ("faces", lambda: scene.add_mesh(vertices, faces - 1)),
        ("uvs", lambda: scene.add_mesh(*square, uvs=vertices)),
        ("colors", lambda: scene.add_mesh(*square, colors=np.full((4, 3), 200.0))),
        ("matrices", lambda: scene.set_poses([part], np.eye(4))),
        ("matrices", lambda: scene.set_poses([part], [moved(x=1).T])),
        ("K", lambda: rastrum.Camera.from_opencv(np.zeros((3, 3)), np.eye(4))),
        ("world_to_camera", lambda: rastrum.Camera.from_opencv(np.eye(3), np.diag([1, 1, -1, 1]))),
        ("eye", lambda: rastrum.Camera.look_at((0, 0, np.inf), (0, 0, 0))),
        ("size", lambda: rastrum.Camera.orbit(scene, size=(0, 4))),
        ("fov", lambda: rastrum.Camera.orbit(scene, fov=np.nan)),
        ("roughness", lambda: rastrum.Material(roughness=np.nan)),
        ("rougness", lambda: rastrum.Material(rougness=1)),
        ("outputs", lambda: rastrum.render(scene, front, ["colour"])),
        ("cameras", lambda: rastrum.render(scene, [front, rastrum.Camera.orbit(scene)])),
        ("out.depth", lambda: rastrum.render(scene, front, out=rastrum.Frame(depth=np.zeros((33, 33))))),
        ("tonemap", lambda: rastrum.render(scene, front, tonemap="film")),
        ("shadows", lambda: rastrum.render(scene, front, shadows="off")),
        ("size", lambda: front.replace(size=(0, 0))),
        ("viewport", lambda: front.replace(viewport=(0, 1, 1))),
        ("pose", lambda: scene.add_light(position=(0, 0, 1), pose=np.eye(4))),
        ("shadow'", lambda: rastrum.dataset("a.obj", tmp_path, shadow=False)),
        ("backend", lambda: rastrum.Renderer("opengl")),
        ("truncated", lambda: rastrum.load(b"glTF")),
    ]:
        with pytest.raises((ValueError, TypeError), match=name):
            call()
    with pytest.raises(FileNotFoundError):
        rastrum.load(tmp_path / "absent.glb")


def test_a_name_reaches_its_own_object_when_ids_are_shared(front):
    scene, parts = rastrum.Scene(), trimesh.Scene()
    scene.add_shape("cube", name="a", id=5, pose=moved(x=-9))
    scene.add_shape("cube", name="b", id=5, pose=moved(x=9))
    scene.remove("b")
    parts.add_geometry(trimesh.creation.box(), node_name="base")
    parts.add_geometry(trimesh.creation.box(), node_name="arm", transform=moved(z=1))
    scene.add_model(parts, id=5, pose=moved(z=1), material=rastrum.Material("lime", unlit=True))
    scene.set_visible("arm", False)
    assert scene.bounds.tolist() == [[-9.5, -0.5, -0.5], [0.5, 0.5, 1.5]] and middle(scene, front) == GREEN
    assert sorted(rastrum.load(parts).names.values()) == ["arm", "base"]


def test_trimesh_objects_keep_their_normals_tints_alpha_and_lines(square, front):
    tilted = trimesh.Trimesh(*square, vertex_normals=[[0.6, 0, 0.8]] * 4, vertex_colors=[[255, 0, 0, 153]] * 4, process=False)
    assert middle(rastrum.load(tilted), front, "normals") == pytest.approx([0.6, 0, 0.8], abs=1e-3)
    assert middle(rastrum.load(tilted), front)[3] == 153
    yellow = trimesh.visual.material.SimpleMaterial(image=Image.new("RGB", (2, 2), "white"), diffuse=[255, 255, 0, 255])
    tinted = trimesh.Trimesh(*square, visual=trimesh.visual.TextureVisuals(uv=square[0][:, :2], material=yellow))
    tinted.visual.vertex_attributes["color"] = np.array([[0, 255, 255]] * 4, np.uint8)
    red, green, blue, _ = middle(rastrum.load(tinted), front)
    assert green > 3 * max(red, blue)
    assert middle(rastrum.load(trimesh.load_path([[-1, 0], [1, 0], [1, 1]])), front, "depth") == pytest.approx(5)


def test_far_vertices_keep_their_detail():
    far, box = np.array([500_000.123, 4_000_000.456, 30]), trimesh.creation.box()
    camera = rastrum.Camera.look_at(far + (0, 3, 0), far, size=(33, 33), up=(0, 0, 1))
    scene = rastrum.Scene()
    scene.add_light()
    part = scene.add_mesh(box.vertices + far, box.faces)
    assert middle(scene, camera, "depth") == pytest.approx(2.5, abs=1e-4)
    scene.update_vertices(part, box.vertices * 1.1 + far)
    scene.set_pose(part, moved(y=0.01))
    assert middle(scene, camera, "depth") == pytest.approx(2.44, abs=1e-4) and np.allclose(scene.pose(part), moved(y=0.01), atol=1e-6)


def test_a_skin_follows_a_joint_that_is_posed(front):
    data = np.array([-1, -1, 0, 1, -1, 0, 0, 1, 0, *[1, 0, 0, 0] * 3, 0, 0, 0], "<f4").tobytes()
    accessors = [(0, "VEC3", 5126), (36, "VEC4", 5126), (84, "VEC4", 5121)]
    gltf = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0, "skin": 0}, {"name": "bone"}],
        "skins": [{"joints": [1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 1, "JOINTS_0": 2}}]}],
        "accessors": [{"bufferView": 0, "byteOffset": at, "componentType": code, "type": kind, "count": 3} for at, kind, code in accessors],
        "bufferViews": [{"byteLength": len(data)}],
        "buffers": [{"uri": "data:,%" + data.hex("%"), "byteLength": len(data)}],
    }
    scene = rastrum.load(json.dumps(gltf).encode())
    scene.set_pose("bone", moved(z=2))
    assert middle(scene, front, "depth") == pytest.approx(3)


def test_a_scene_files_cameras_keep_their_layers_and_background(tmp_path):
    path = tmp_path / "scene.toml"
    path.write_text(
        "version = 1\nobject = [{shape = 'cube', layer = 1}]\n[[camera]]\nposition = [0, 0, 5]\nlayers = [0]\nbackground = 'red'"
    )
    scene = rastrum.load(path)
    assert middle(scene, scene.cameras((33, 33))[0]) == RED
