"""Rastrum's Python package beside MuJoCo's renderer on OSMesa. Needs `pip install mujoco` and Debian's libosmesa6.

Each step moves ten textured objects, 40,320 triangles in all, and renders four cameras. Both sides have one thread, one
light, no MSAA and no shadows. `python robot_cameras.py DIR` also saves a picture from each.
"""

import os
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(MUJOCO_GL="osmesa", LP_NUM_THREADS="0", OMP_NUM_THREADS="1")

import mujoco  # noqa: E402
import numpy as np  # noqa: E402

import rastrum  # noqa: E402

OBJECTS, AROUND, ACROSS = 10, 63, 32
EYES = [(1.1, 0.2, 0.7), (-0.3, 1.1, 0.6), (-1.0, -0.4, 0.8), (0.2, -0.9, 1.0)]
TEXTURES = np.random.default_rng(0).integers(40, 255, (OBJECTS, 32, 32, 3), np.uint8).repeat(8, 1).repeat(8, 2)


def ring() -> tuple[np.ndarray, ...]:
    """Vertices, faces, normals and texture coordinates."""
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, AROUND + 1), np.linspace(0, 1, ACROSS + 1)), -1).reshape(-1, 2)
    u, v = uvs.T * 2 * np.pi
    normals = np.c_[np.cos(u) * np.cos(v), np.sin(u) * np.cos(v), np.sin(v)]
    corners = np.arange(len(uvs)).reshape(ACROSS + 1, -1)[:-1, :-1].reshape(-1, 1)
    faces = (corners + [0, 1, AROUND + 2, 0, AROUND + 2, AROUND + 1]).reshape(-1, 3)
    return 0.12 * np.c_[np.cos(u), np.sin(u), 0 * u] + 0.06 * normals, faces, normals, uvs


def places(step: int) -> np.ndarray:
    k = np.arange(OBJECTS)
    return np.c_[0.4 * np.cos(2.4 * k + step / 50), 0.4 * np.sin(2.4 * k + step / 50), 0.04 * k - 0.2]


def ours(size: tuple[int, int], everything: bool) -> Callable[[int], Any]:
    scene, (vertices, faces, normals, uvs) = rastrum.Scene(), ring()
    scene.set_environment(None)
    scene.add_light(position=(0.2, 0.3, 1))
    parts = [scene.add_mesh(vertices, faces, normals=normals, uvs=uvs, material=rastrum.Material(texture=image)) for image in TEXTURES]
    cameras = [rastrum.Camera.look_at(eye, (0, 0, 0), size, up=(0, 0, 1)) for eye in EYES]
    renderer = rastrum.Renderer(threads=1, msaa=1, shadows=False, tonemap="none", background="black")
    poses, outputs = np.tile(np.eye(4), (OBJECTS, 1, 1)), ["color", "depth", "ids"] if everything else ["color"]

    def step(number: int) -> Any:
        poses[:, :3, 3] = places(number)
        scene.set_poses(parts, poses)
        return renderer.render(scene, cameras, outputs).color

    return step


def theirs(size: tuple[int, int], everything: bool) -> Callable[[int], Any]:
    spec, (vertices, faces, normals, uvs) = mujoco.MjSpec(), ring()
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize, spec.visual.headlight.active = 0, 0, 0
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(-0.2, -0.3, -1), diffuse=(1, 1, 1), castshadow=False)
    spec.add_mesh(name="ring", uservert=vertices.ravel(), userface=faces.ravel(), usernormal=normals.ravel(), usertexcoord=uvs.ravel())
    for k, image in enumerate(TEXTURES):
        spec.add_texture(name=f"t{k}", type=mujoco.mjtTexture.mjTEXTURE_2D, width=256, height=256, nchannel=3).data = image.tobytes()
        spec.add_material(name=f"m{k}").textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = f"t{k}"
        spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH, meshname="ring", material=f"m{k}", contype=0, conaffinity=0
        )
    for eye in EYES:
        pose = rastrum.Camera.look_at(eye, (0, 0, 0), up=(0, 0, 1)).camera_to_world
        spec.worldbody.add_camera(pos=eye, xyaxes=pose[:3, :2].T.ravel(), fovy=45)
    model = spec.compile()
    data, renderer = mujoco.MjData(model), mujoco.Renderer(model, size[1], size[0])

    def step(number: int) -> Any:
        data.mocap_pos[:] = places(number)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        pictures = []
        for camera in range(len(EYES)):
            renderer.update_scene(data, camera)
            pictures.append(renderer.render())
            if everything:
                renderer.enable_depth_rendering()
                renderer.render()
                renderer.enable_segmentation_rendering()
                renderer.render()
                renderer.disable_segmentation_rendering()
        return pictures

    return step


def milliseconds(step: Callable[[int], Any], calls: int) -> float:
    numbers = iter(range(10**9))
    return float(np.median(timeit.repeat(lambda: step(next(numbers)), number=calls, repeat=7))) / calls * 1000


def main() -> None:
    print("| Size | Outputs | MuJoCo, ms a step | Rastrum | Ratio |\n|---|---|--:|--:|--:|")
    for size in ((128, 128), (640, 480)):
        for everything in (False, True):
            peer, own = milliseconds(theirs(size, everything), 4), milliseconds(ours(size, everything), 20)
            print(
                f"| {size[0]}×{size[1]} | {'colour, depth, ids' if everything else 'colour'} | {peer:.1f} | {own:.2f} | {peer / own:.1f} |"
            )
    for folder in sys.argv[1:]:
        np.save(Path(folder, "pictures.npy"), np.hstack([theirs((640, 480), False)(0)[0], ours((640, 480), False)(0)[0, ..., :3]]))
    scene = rastrum.Scene()
    scene.add_shape("cube")
    camera = rastrum.Camera.orbit(scene, size=(64, 64))
    print(f"One cube at 64×64, default settings: {milliseconds(lambda _: rastrum.render(scene, camera), 2000) * 1000:.0f} µs a call")


if __name__ == "__main__":
    main()
