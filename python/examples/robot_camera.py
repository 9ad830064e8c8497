"""A wrist camera over a table: move the parts, then render colour, depth and ids for each step."""

import numpy as np

import rastrum

scene = rastrum.Scene()
scene.up = "z"
scene.add_mesh([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], [[0, 1, 2], [0, 2, 3]], name="table")
parts = [scene.add_shape("cube", name=color, material=rastrum.Material(color)) for color in ("tomato", "gold", "teal")]
poses = np.tile(np.diag([0.06, 0.06, 0.06, 1]), (3, 1, 1))

K = np.array([[380, 0, 322.4], [0, 379, 236.1], [0, 0, 1]])
looking_down = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.5], [0, 0, 0, 1]])
camera = rastrum.Camera.from_opencv(K, looking_down, size=(640, 480))

renderer, frame = rastrum.Renderer(msaa=1), None
for step in range(50):
    angles = step / 20 + np.array([0, 2.1, 4.2])
    poses[:, :3, 3] = np.c_[0.15 * np.cos(angles), 0.15 * np.sin(angles), [0.03] * 3]
    scene.set_poses(parts, poses)
    frame = renderer.render(scene, camera, ["color", "depth", "ids"], out=frame)

assert frame is not None and frame.depth is not None
for part in parts:
    points = camera.point_cloud(np.where(frame.ids == part, frame.depth, 0))
    print(scene.names[part], "is near", points.mean(axis=0).round(2))
frame.save("robot_camera.png")
