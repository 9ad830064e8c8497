"""Cameras."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _native
from ._checks import Array, Color

if TYPE_CHECKING:
    from ._scene import Scene

SIZE = (640, 480)


@dataclasses.dataclass(frozen=True)
class Camera:
    """A pinhole camera with its pose. It never changes, belongs to no scene, and pickles.

    Make one with `look_at`, `from_opencv`, `from_opengl` or `orbit`. Each takes the fields from `near` on as keywords.
    """

    size: tuple[int, int]
    """Width and height in pixels."""
    focal: tuple[float, ...]
    center: tuple[float, ...]
    pose: tuple[tuple[float, ...], ...]
    near: float | None = None
    """Nothing nearer is drawn. By default nothing in front of the camera is cut."""
    far: float | None = None
    ortho_height: float | None = None
    """Makes the camera orthographic, with a view this high in scene units. It then has no `K`."""
    background: Color = "transparent"
    layers: Sequence[int] | None = None
    """The layers that it sees. None is all."""
    viewport: Sequence[float] = (0.0, 0.0, 1.0, 1.0)
    """In a stack: x, y, width and height, as fractions of the picture from its top left."""
    overlay: bool = False
    """In a stack: whether it draws after all the cameras that are no overlays."""
    depth: float = 0.0
    """In a stack: lower depths draw first."""
    clear: str = "auto"
    """In a stack: "auto", "color-and-depth", "depth-only" or "none"."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", check.size(self.size))
        check.vector("viewport", self.viewport, 4)
        if min(check.vector("focal", self.focal, 2)) <= 0:
            raise ValueError(f"focal must be positive, not {self.focal}")
        for name in ("near", "far", "ortho_height"):
            if getattr(self, name) is not None:
                check.number(name, getattr(self, name), 0)
        self._raw  # noqa: B018 - making it checks the rest

    @functools.cached_property
    def _raw(self) -> _native.Camera:
        layers = 2**32 - 1 if self.layers is None else sum({1 << check.whole("layers", layer, 0, 31) for layer in self.layers})
        return _native.Camera(self, check.color("background", self.background), layers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_raw"}

    @classmethod
    def _calibrated(cls, size: tuple[int, int], calibration: _native._Calibration, options: dict[str, Any]) -> Camera:
        focal, center, pose = calibration
        return cls(size, tuple(focal), tuple(center), tuple(map(tuple, pose)), **options)

    @classmethod
    def look_at(
        cls, eye: ArrayLike, target: ArrayLike, size: Sequence[int] = SIZE, fov: float = 45, up: ArrayLike = (0, 1, 0), **options: Any
    ) -> Camera:
        """At `eye`, facing `target`. `fov` is vertical, in degrees."""
        eye, target, up = check.vector("eye", eye, 3), check.vector("target", target, 3), check.vector("up", up, 3)
        if eye == target or not any(up):
            raise ValueError("target must be away from eye" if any(up) else "up must have a direction")
        return cls._from_pose(_native.look_at(eye, target, up), size, fov, options)

    @classmethod
    def from_opengl(cls, camera_to_world: ArrayLike, size: Sequence[int] = SIZE, fov: float = 45, **options: Any) -> Camera:
        """From a pose whose camera looks down its -z with y up, as in OpenGL, Blender, pyrender and NeRF."""
        return cls._from_pose(check.rigid("camera_to_world", camera_to_world), size, fov, options)

    @classmethod
    def _from_pose(cls, pose: list[list[float]], size: Sequence[int], fov: float, options: dict[str, Any]) -> Camera:
        size = check.size(size)
        return cls._calibrated(size, _native.from_opengl(pose, size, check.number("fov", fov, 1e-4, 179.99)), options)

    @classmethod
    def from_opencv(cls, K: ArrayLike, world_to_camera: ArrayLike, size: Sequence[int] = SIZE, **options: Any) -> Camera:
        """From intrinsics in which whole numbers are pixel centres, and extrinsics whose camera looks along +z with y down."""
        (fx, skew, cx), (zero, fy, cy), last = check.floats("K", K, (3, 3), dtype=float).tolist()
        if min(fx, fy) <= 0 or skew or zero or last != [0, 0, 1]:
            raise ValueError("K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with positive focal lengths")
        size = check.size(size)
        return cls._calibrated(
            size, _native.from_opencv((fx, fy), (cx, cy), check.rigid("world_to_camera", world_to_camera), size), options
        )

    @classmethod
    def orbit(
        cls, scene: Scene, azimuth: float = 35, elevation: float = 20, size: Sequence[int] = SIZE, fov: float = 30, **options: Any
    ) -> Camera:
        """Just far enough to see the whole scene. Angles are degrees, and 0, 0 faces the model's front."""
        if not hasattr(scene, "_raw"):
            raise TypeError(f"scene must be a Scene, not {type(scene).__name__}")
        size = check.size(size)
        angles = check.number("azimuth", azimuth), check.number("elevation", elevation), check.number("fov", fov, 1e-4, 179.99)
        return cls._calibrated(size, scene._raw.orbit(angles, size), options)

    def replace(self, **options: Any) -> Camera:
        """A copy with other values for some fields. A new `size` scales `focal` and `center`, as resizing the picture would."""
        if "size" in options:
            scale = np.divide(check.size(options["size"]), self.size)
            options.setdefault("focal", tuple((scale * self.focal).tolist()))
            options.setdefault("center", tuple((scale * np.add(self.center, 0.5) - 0.5).tolist()))
        return dataclasses.replace(self, **options)

    @property
    def K(self) -> Array:
        """OpenCV's 3×3 intrinsics."""
        if self.ortho_height is not None:
            raise ValueError("a camera with an ortho_height has no intrinsics")
        return np.array(self._raw.intrinsics())

    @property
    def world_to_camera(self) -> Array:
        """OpenCV's 4×4 extrinsics, as `from_opencv` takes them."""
        return np.array(self._raw.world_to_camera())

    @property
    def camera_to_world(self) -> Array:
        """OpenGL's 4×4 pose, as `from_opengl` takes it."""
        return np.array(self.pose)

    def point_cloud(self, depth: ArrayLike) -> Array:
        """The (N, 3) places in the world of the pixels whose depth is finite and positive, in row order."""
        return self._raw.points(np.require(check.shaped("depth", depth, self.size[::-1]), np.float32, ["C", "A", "E"])).reshape(-1, 3)
