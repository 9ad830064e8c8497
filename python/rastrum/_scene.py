"""Scenes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _native, _trimesh
from ._camera import SIZE, Camera
from ._checks import Array, Color, Limit, Path
from ._material import Environment, Material
from ._object_id import ObjectId

Object: TypeAlias = int | str
MOST_ID = 2**32 - 1
CREASE_ANGLE = 40
_PLAIN, _UNDER_COLORS = Material("#b8bcc2", roughness=0.45, double_sided=True), Material(roughness=0.8, double_sided=True)
_UNDER_SHEER_COLORS = Material(roughness=0.8, double_sided=True, alpha_mode="blend")


def load(
    source: Path | bytes | Any,
    *,
    strict: bool = False,
    asset_root: Path | None = None,
    no_external_files: bool = False,
    allow_empty: bool = False,
    variant: str | int | None = None,
    crease_angle: float = CREASE_ANGLE,
    timeout: float | None = None,
    limit: Limit | None = None,
) -> Scene:
    """Reads glTF, GLB, OBJ, STL or PLY from a path or from bytes, reads a `.toml` scene file, or converts a trimesh object.

    A broken file raises LoadError, and so does one with nothing to draw unless `allow_empty` is set. A missing texture is a
    warning, or with `strict` an error. The model may name side files near its own directory or under `asset_root`; given as
    bytes, or with `no_external_files`, it opens none.

    `timeout` is in seconds. `limit` changes the command's limits by name, as in `{"memory": "512M", "triangles": 1e6}`.
    Exceeding the timeout raises TimeoutError, and exceeding the memory limit raises MemoryError.
    """
    limits = check.create_limits(timeout, check.format_limits(limit))
    scene = Scene()
    if isinstance(source, bytes | bytearray | memoryview):
        source = bytes(source)
    elif isinstance(source, str | os.PathLike):
        os.stat(source)
    else:
        _trimesh.fill(scene, source, crease_angle)
        return scene
    arguments: _native._LoadArguments = {
        "strict": strict,
        "asset_root": asset_root,
        "no_external_files": check.flag("no_external_files", no_external_files),
        "allow_empty": check.flag("allow_empty", allow_empty),
        "variant": None if variant is None else str(variant),
        "crease_degrees": check.number("crease_angle", crease_angle, 0, 180),
    }
    scene._raw, notes = _native.Scene.load(source, arguments, limits)
    for note in notes:
        warnings.warn(note if isinstance(source, bytes) else f"{source}: {note}", stacklevel=2)
    return scene


class Scene:
    """Objects, lights and an environment, which is a studio until it is changed.

    Each `add_` method returns the new object's id, which is what id images show and never changes by itself. Wherever an
    object is asked for, that result, a plain id or a name will do. Those methods share these keywords:

    - `name`: text for `names`.
    - `pose`: a 4×4 matrix to the parent's coordinates, or to the world's.
    - `parent`: an object that it moves with.
    - `id`: an id of your choice. Objects may share one, as for a class label. What an `add_` method returned still addresses
      its own object, and a plain integer addresses the first of them.
    - `layer`: from 0 to 31, for `Camera.layers`.
    """

    def __init__(self) -> None:
        self._raw = _native.Scene()
        self._token = object()

    def _wrap_id(self, added: _native._AddedObject) -> int:
        return ObjectId(*added, self._token)

    def _resolve_key(self, argument: str, object: Object) -> _native._Key:
        if isinstance(object, ObjectId) and object._scene_token is self._token:
            return object._handle, int(object)
        return object if isinstance(object, str) else check.whole(argument, object, 1, MOST_ID)

    def _place(
        self, name: str = "", pose: ArrayLike | None = None, parent: Object | None = None, id: int | None = None, layer: int = 0
    ) -> _native._Placement:
        rows = check.poses("pose", np.eye(4) if pose is None else pose, (4, 4)).tolist()
        above = None if parent is None else self._resolve_key("parent", parent)
        number = 0 if id is None else check.whole("id", id, 1, MOST_ID)
        return check.instance("name", name, str), rows, above, number, check.whole("layer", layer, 0, 31)

    def add_mesh(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        material: Material | None = None,
        crease_angle: float = CREASE_ANGLE,
        **placement: Any,
    ) -> int:
        """Adds (N, 3) vertices and (M, 3) faces, counter-clockwise from the front.

        Without normals it is smooth, but for edges sharper than `crease_angle` degrees. `uvs` have (0, 0) at the top left.
        `colors` are sRGB or sRGBA for each vertex. The default material is two-sided, and blends by their alpha.
        """
        points = check.points("vertices", vertices)
        more = (
            None if normals is None else check.floats("normals", normals, (len(points), 3)),
            None if uvs is None else check.floats("uvs", uvs, (len(points), 2)),
            check.linear_colors("colors", colors, len(points)),
        )
        shape, crease = (points, check.indices("faces", faces, 3, len(points))), check.number("crease_angle", crease_angle, 0, 180)
        return self._wrap_id(self._raw.add_mesh(self._place(**placement), shape, more, crease, _material(material, more[2])))

    def add_points(self, points: ArrayLike, *, colors: ArrayLike | None = None, material: Material | None = None, **placement: Any) -> int:
        """Adds (N, 3) points, which are not lit."""
        found = check.points("points", points)
        tints = check.linear_colors("colors", colors, len(found))
        return self._wrap_id(self._raw.add_strokes(self._place(**placement), found, None, tints, _material(material, tints)))

    def add_lines(
        self,
        vertices: ArrayLike,
        segments: ArrayLike,
        *,
        colors: ArrayLike | None = None,
        material: Material | None = None,
        **placement: Any,
    ) -> int:
        """Adds (M, 2) pairs of indices into (N, 3) vertices. They are not lit."""
        found = check.points("vertices", vertices)
        pairs, tints = check.indices("segments", segments, 2, len(found)), check.linear_colors("colors", colors, len(found))
        return self._wrap_id(self._raw.add_strokes(self._place(**placement), found, pairs, tints, _material(material, tints)))

    def add_shape(self, shape: str, *, material: Material | None = None, **placement: Any) -> int:
        """Adds a "cube", a "sphere" or a "plane" that faces +y, of size 1 and centred."""
        return self._wrap_id(self._raw.add_shape(self._place(**placement), shape, _material(material, None)))

    def add_model(self, source: Path | bytes | Scene | Any, *, material: Material | None = None, **placement: Any) -> int:
        """Adds all of a file, of another scene or of a trimesh object. Its parts share one id and keep their names.

        `material` replaces all of its own.
        """
        chosen = None if material is None else check.instance("material", material, Material)._raw
        if isinstance(source, str | os.PathLike):
            placement.setdefault("name", os.path.splitext(os.path.basename(source))[0])
        elif not (isinstance(source, bytes | bytearray | memoryview | Scene) or _trimesh.is_scene(source)):
            return _trimesh.add(self, source, material, CREASE_ANGLE, **placement)
        other = source if isinstance(source, Scene) else load(source)
        return self._wrap_id(self._raw.add_scene(self._place(**placement), other._raw, chosen))

    def add_instance(self, of: Object, **placement: Any) -> int:
        """Adds an object that shares another's meshes and materials, which costs next to no memory."""
        return self._wrap_id(self._raw.add_copy(self._place(**placement), self._resolve_key("of", of)))

    def add_group(self, **placement: Any) -> int:
        """Adds an object that draws nothing, as a parent for others."""
        return self._wrap_id(self._raw.add_copy(self._place(**placement), None))

    def add_light(
        self,
        kind: str = "directional",
        *,
        intensity: float = 3,
        color: Color = "white",
        position: ArrayLike | None = None,
        target: ArrayLike | None = None,
        range: float | None = None,
        cone: Sequence[float] = (0, 45),
        **placement: Any,
    ) -> int:
        """Adds a "directional" light in lux, or a "point" or "spot" light in candela. White facing π lux is white.

        It shines from `position` to `target`, either of which is otherwise the origin, or else down its pose's -z. A spot fades
        between the two angles of `cone`, in degrees from its axis. With a `range` a light costs nothing beyond it.
        """
        if position is not None or target is not None:
            if placement.get("pose") is not None:
                raise TypeError("give pose, or position and target, but not both")
            eye = check.vector("position", (0, 0, 0) if position is None else position, 3)
            aim = check.vector("target", (0, 0, 0) if target is None else target, 3)
            placement["pose"] = _native.look_at(eye, aim if aim != eye else [eye[0], eye[1], eye[2] - 1], [0, 1, 0])
        tint, reach = _native.to_linear(check.color("color", color))[:3], None if range is None else check.number("range", range, 1e-30)
        light = tint, check.number("intensity", intensity, 0), reach
        return self._wrap_id(self._raw.add_light(self._place(**placement), kind, light, check.vector("cone", cone, 2)))

    def set_poses(self, objects: Iterable[Object], matrices: ArrayLike) -> None:
        """Moves objects, each by a 4×4 matrix to its parent's coordinates. Skins follow their joints.

        This is the fast way to change a scene.
        """
        keys = [self._resolve_key("objects", object) for object in objects]
        self._raw.set_poses(keys, check.poses("matrices", matrices, (len(keys), 4, 4)))

    def set_pose(self, object: Object, matrix: ArrayLike) -> None:
        """Moves one object."""
        self._raw.set_poses([self._resolve_key("object", object)], check.poses("matrix", matrix, (4, 4))[None])

    def pose(self, object: Object) -> Array:
        """The 4×4 matrix to the object's parent's coordinates."""
        return np.array(self._raw.pose(self._resolve_key("object", object)))

    def update_vertices(self, object: Object, vertices: ArrayLike) -> None:
        """Moves all the vertices of an object's mesh, and of its instances, and makes its normals again.

        `vertices` are in the order and coordinates of the array or file that the mesh came from. For one object of an OBJ file,
        they are either all the file's vertices or just those that the object uses. For STL they are the distinct corners, in the
        order in which they first appear. Edges stay as sharp or as smooth as they were when it was added.
        """
        self._raw.update_vertices(self._resolve_key("object", object), check.points("vertices", vertices))

    def set_material(self, object: Object, material: Material) -> None:
        """Replaces the materials of an object and its descendants."""
        self._raw.set_material(self._resolve_key("object", object), check.instance("material", material, Material)._raw)

    def set_visible(self, object: Object, visible: bool) -> None:
        """Shows or hides an object with its descendants and lights."""
        self._raw.set_visible(self._resolve_key("object", object), check.flag("visible", visible))

    def set_id(self, object: Object, id: int) -> None:
        """Gives an object and its descendants another id."""
        self._raw.set_id(self._resolve_key("object", object), check.whole("id", id, 1, MOST_ID))

    def remove(self, *objects: Object) -> None:
        """Removes objects with their descendants, and frees what only they used. Their ids are not given out again."""
        self._raw.remove([self._resolve_key("objects", object) for object in objects])

    def set_environment(
        self, source: Environment | Path | ArrayLike | None = "studio", *, rotation: float = 0, intensity: float = 1
    ) -> None:
        """Sets the light from all around: "studio", None or "none", or a panorama. `rotation` is in degrees about `up`."""
        name = "none" if source is None else source if isinstance(source, str) else ""
        panorama = None
        if source is not None and name not in ("studio", "none"):
            panorama = (source if isinstance(source, Environment) else Environment(source))._raw
        self._raw.set_environment(panorama, name == "studio", check.number("rotation", rotation), check.number("intensity", intensity, 0))

    def animate(self, time: float, animation: str | int | None = 0) -> None:
        """Poses the scene as an animation has it after `time` seconds. "all" plays them all, and None gives the rest pose."""
        names = [name for name, _ in self._raw.animations()]
        picked = [names.index(animation)] if animation in names else [k for k in range(len(names)) if animation in (k, "all")]
        if animation is not None and not picked:
            raise KeyError(f"the scene has no animation {animation!r}; it has {names}")
        self._raw.animate(picked, check.number("time", time))

    def cameras(self, size: Sequence[int] = SIZE) -> dict[str | int, Camera]:
        """The file's cameras as they stand now, by name or, where a name is missing or taken, by place."""
        found: dict[str | int, Camera] = {}
        for index, (name, calibration, (lengths, background, mask)) in enumerate(self._raw.cameras(check.size(size))):
            layers = None if mask == 2**32 - 1 else tuple(layer for layer in range(32) if mask >> layer & 1)
            options: dict[str, Any] = dict(zip(("ortho_height", "near", "far"), lengths, strict=True))
            options |= {"background": "#" + bytes(background).hex(), "layers": layers}
            found[name if name and name not in found else index] = Camera._calibrated(check.size(size), calibration, options)
        return found

    @property
    def names(self) -> dict[int, str]:
        """The name for each id."""
        return self._raw.names()

    @property
    def animations(self) -> list[tuple[str, float]]:
        """Each animation's name, and its length in seconds."""
        return self._raw.animations()

    @property
    def bounds(self) -> Array | None:
        """The lowest and the highest corner of what is drawn, as (2, 3)."""
        corners = self._raw.bounds()
        return None if corners is None else np.array(corners)

    @property
    def up(self) -> str:
        """The axis that points up, "y" or "z". It turns `Camera.orbit`, the environment and the ground, never the objects."""
        return self._raw.up(None)

    @up.setter
    def up(self, axis: str) -> None:
        self._raw.up(axis)


def _material(given: Material | None, colors: Array | None) -> _native.Material:
    if given is not None:
        return check.instance("material", given, Material)._raw
    if colors is None:
        return _PLAIN._raw
    # Scanners leave alpha at zero everywhere.
    return (_UNDER_SHEER_COLORS if colors[:, 3].any() and (colors[:, 3] < 1).any() else _UNDER_COLORS)._raw
