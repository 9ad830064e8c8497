"""Rendering."""

import functools
import os
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _checks as check
from . import _native
from ._camera import Camera
from ._checks import Array, Color
from ._frame import Frame
from ._scene import Scene

_LAYOUTS: dict[str, tuple[tuple[int, ...], type]] = {
    "color": ((4,), np.uint8),
    "depth": ((), np.float32),
    "ids": ((), np.uint32),
    "normals": ((3,), np.float32),
}


@functools.lru_cache(maxsize=64)
def _settings(
    *,
    msaa: int = 4,
    background: Color | None = None,
    tonemap: str = "neutral",
    exposure: float = 1,
    shadows: bool = True,
    ground: bool = False,
    ambient_occlusion: bool = False,
    supersample: int = 1,
    anisotropy: int = 1,
    alpha_threshold: float = _native.ALPHA_THRESHOLD,
    timeout: float | None = None,
    limit: tuple[str, ...] | None = None,
) -> _native.Settings:
    if msaa not in (1, 4):
        raise ValueError(f"msaa must be 1 or 4, not {msaa!r}")
    sampling = int(msaa), check.whole("supersample", supersample, 1, 8), check.whole("anisotropy", anisotropy, 1, 16)
    color = None if background is None or background == "environment" else check.color("background", background)
    switches = {"shadows": shadows, "ground": ground, "ambient_occlusion": ambient_occlusion}
    effects = [*(check.flag(name, value) for name, value in switches.items()), background == "environment"]
    return _native.Settings(
        sampling,
        color,
        check.instance("tonemap", tonemap, str),
        check.number("exposure", exposure, 0),
        check.number("alpha_threshold", alpha_threshold, 0, 1),
        effects,
        check.create_limits(timeout, limit or ()),
    )


def _hashable(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _plain(name, value) for name, value in settings.items()}


def _plain(name: str, value: Any) -> Any:
    if name == "limit":
        return check.format_limits(value)
    if isinstance(value, str | int | float | None):
        return value
    if name == "background":
        return check.css(name, value)
    return check.shaped(name, value, (), kinds="biuf").item()


class Renderer:
    """Draws scenes, and keeps what it makes from their meshes and textures for the next call.

    `backend` is "cpu", "gpu", or "auto" for a real GPU if there is one. `threads` defaults to all cores. It releases the GIL,
    takes calls from several threads in turn, and works in a forked child.

    The settings, here or for one call, are: `msaa` (1 or 4), `background` (a colour or "environment"), `tonemap` ("neutral",
    "aces", "agx" or "none"), `exposure`, `shadows`, `ground`, `ambient_occlusion`, `supersample`, `anisotropy`, and
    `alpha_threshold`, above which a blended surface counts in depth, ids and normals.

    `timeout` in seconds and `limit`, such as `{"memory": "512M"}`, apply to each call, which raises TimeoutError or MemoryError
    when it exceeds them. The renderer remains usable.
    """

    def __init__(self, backend: str = "cpu", threads: int | None = None, **settings: Any) -> None:
        self._options = backend, None if threads is None else check.whole("threads", threads, 1, 4096)
        self._given_settings = settings
        self._settings = _hashable(settings)
        _settings(**self._settings)
        self._opened = os.getpid(), _native.Renderer(*self._options)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Renderer, **self._given_settings), self._options

    @property
    def _raw(self) -> _native.Renderer:
        if self._opened[0] != os.getpid():
            self._opened = os.getpid(), _native.Renderer(*self._options)
        return self._opened[1]

    @property
    def device(self) -> str:
        """What it draws on."""
        return self._raw.device()

    def render(
        self,
        scene: Scene,
        cameras: Camera | Iterable[Camera],
        outputs: str | Iterable[str] | None = None,
        *,
        out: Frame | None = None,
        **settings: Any,
    ) -> Frame:
        """Draws each camera to its own images. One call for many cameras, which must be of one size, is the fastest way.

        `outputs` are some of "color", "depth", "ids" and "normals"; the default is colour, or what `out` has. With `out`, its
        arrays are filled and no new ones are made. One camera in place of a list gives arrays without the first axis.
        """
        listed = _listed(cameras)
        if not listed or any(camera.size != listed[0].size for camera in listed):
            raise ValueError(f"cameras must be one or more of the same size, not of the sizes {sorted({camera.size for camera in listed})}")
        size, is_one = listed[0].size, isinstance(cameras, Camera)
        frame = _frame(size[::-1] if is_one else (len(listed), *size[::-1]), outputs, out)
        chosen = _settings(**self._settings | _hashable(settings))
        native_scene = check.instance("scene", scene, Scene)._raw
        native_cameras = [camera._raw for camera in listed]
        self._raw.render(native_scene, native_cameras, size, chosen, _arrays(frame), _count_new_bytes(frame, out))
        frame.cameras = listed[0] if is_one else listed
        return frame

    def render_stack(
        self,
        scene: Scene,
        cameras: Iterable[Camera] = (),
        outputs: str | Iterable[str] | None = None,
        *,
        size: Sequence[int],
        out: Frame | None = None,
        **settings: Any,
    ) -> Frame:
        """Draws cameras into one picture of `size`, each in its viewport. With no cameras it draws a scene file's own.

        A camera's picture is stretched to its viewport, so give it a size of the same shape.
        """
        size, chosen = check.size(size), _settings(**self._settings | _hashable(settings))
        frame = _frame(size[::-1], outputs, out)
        for image, empty in zip(_arrays(frame), (0, np.inf, 0, 0), strict=True):
            if image is not None:
                image.fill(empty)
        native_scene = check.instance("scene", scene, Scene)._raw
        native_cameras = [camera._raw for camera in _listed(cameras)]
        self._raw.render_stack(native_scene, native_cameras, size, chosen, _arrays(frame), _count_new_bytes(frame, out))
        frame.cameras = None
        return frame


def _listed(cameras: Camera | Iterable[Camera]) -> list[Camera]:
    return [check.instance("cameras", camera, Camera) for camera in (cameras if isinstance(cameras, Iterable) else [cameras])]


def _arrays(frame: Frame) -> tuple[Array | None, ...]:
    return frame.color, frame.depth, frame.ids, frame.normals


def _count_new_bytes(frame: Frame, out: Frame | None) -> int:
    """Returns the size of the arrays that were allocated for a call."""
    return 0 if out is not None else sum([image.nbytes for image in _arrays(frame) if image is not None])


def _frame(shape: tuple[int, ...], outputs: str | Iterable[str] | None, out: Frame | None) -> Frame:
    names = None if outputs is None else {outputs} if isinstance(outputs, str) else set(outputs)
    if names is not None and not (names and names <= _LAYOUTS.keys()):
        raise ValueError(f"outputs must be some of {', '.join(_LAYOUTS)}, not {sorted(names)}")
    if out is None:
        frame = Frame()
        for name in names or ("color",):
            setattr(frame, name, np.empty(shape + _LAYOUTS[name][0], _LAYOUTS[name][1]))
        return frame
    for (name, (channels, dtype)), image in zip(_LAYOUTS.items(), _arrays(check.instance("out", out, Frame)), strict=True):
        if names is not None and (image is None) == (name in names):
            raise ValueError(f"out and outputs must agree on whether there is {name}")
        if image is not None and not (image.shape == shape + channels and image.dtype == dtype and image.flags.carray):
            raise ValueError(f"out.{name} must be a writable, contiguous {np.dtype(dtype)} array of the shape {shape + channels}")
    return out


_local = threading.local()


def _own_renderer() -> Renderer:
    if not hasattr(_local, "renderer"):
        _local.renderer = Renderer()
    return _local.renderer


def render(
    scene: Scene,
    cameras: Camera | Iterable[Camera],
    outputs: str | Iterable[str] | None = None,
    *,
    out: Frame | None = None,
    **settings: Any,
) -> Frame:
    """`Renderer.render` on the CPU. Each thread has a renderer of its own."""
    return _own_renderer().render(scene, cameras, outputs, out=out, **settings)


def render_stack(
    scene: Scene, cameras: Iterable[Camera] = (), outputs: str | Iterable[str] | None = None, *, size: Sequence[int], **settings: Any
) -> Frame:
    """`Renderer.render_stack` on the CPU."""
    return _own_renderer().render_stack(scene, cameras, outputs, size=size, **settings)
