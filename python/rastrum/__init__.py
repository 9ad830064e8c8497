"""A fast 3D renderer that needs no GPU, driver or display.

>>> scene = rastrum.load("robot.glb")
>>> frame = rastrum.render(scene, rastrum.Camera.orbit(scene), outputs=["color", "depth"])
"""

import os as _os

from . import _native
from ._camera import Camera
from ._dataset import DatasetReport, dataset
from ._frame import Frame
from ._material import Environment, Material, Shader, Texture
from ._native import VERSION as __version__
from ._native import LoadError, RenderError
from ._render import Renderer, render, render_stack
from ._scene import Scene, load

if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(before=_native.before_fork, after_in_parent=_native.after_fork, after_in_child=_native.after_fork)

__all__ = [
    "Camera",
    "DatasetReport",
    "Environment",
    "Frame",
    "LoadError",
    "Material",
    "RenderError",
    "Renderer",
    "Scene",
    "Shader",
    "Texture",
    "__version__",
    "dataset",
    "load",
    "render",
    "render_stack",
]
