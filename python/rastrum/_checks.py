"""Turning arguments into what the native module takes, or into an exception that names them."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native

Array: TypeAlias = NDArray[Any]
Path: TypeAlias = str | os.PathLike[str]
Color: TypeAlias = str | Sequence[float] | Array
Limit: TypeAlias = Mapping[str, float | str]
T = TypeVar("T")

MOST_PIXELS_A_SIDE = 16384
LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])


def shaped(name: str, value: ArrayLike, *shapes: tuple[int | None, ...], kinds: str = "iuf") -> Array:
    """The value as an array of one of some shapes, in which None is any length."""
    try:
        found = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if found.dtype.kind not in kinds and found.size:
        raise TypeError(f"{name} must hold {'numbers' if 'f' in kinds else 'integers'}, not {found.dtype}")
    for shape in shapes:
        if len(shape) == found.ndim and all(wanted in (None, length) for wanted, length in zip(shape, found.shape, strict=True)):
            return found
    wanted = " or ".join(str(shape).replace("None", "N") for shape in shapes)
    raise ValueError(f"{name} must have the shape {wanted}, not {found.shape}")


def floats(name: str, value: ArrayLike, *shapes: tuple[int | None, ...], dtype: DTypeLike = np.float32) -> Array:
    """Finite, contiguous and aligned."""
    with np.errstate(over="ignore"):
        found = np.require(shaped(name, value, *shapes), dtype, ["C", "A", "E"])
    if not np.isfinite(found).all():
        raise ValueError(f"{name} must be finite, but has NaN or infinity")
    return found


def points(name: str, value: ArrayLike) -> Array:
    found = floats(name, value, (None, 3), dtype=float)
    # They keep their precision until they are recentred, but are drawn as float32.
    floats(name, [found.min(initial=0), found.max(initial=0)], (2,))
    return found


def vector(name: str, value: ArrayLike, length: int) -> list[float]:
    return floats(name, value, (length,), dtype=float).tolist()


def indices(name: str, value: ArrayLike, corners: int, vertices: int) -> Array:
    found = shaped(name, value, (None, corners), kinds="iu")
    if found.size and (found.min() < 0 or found.max() >= vertices):
        raise ValueError(f"{name} must be from 0 to {vertices - 1}, but runs from {found.min()} to {found.max()}")
    return np.require(found, np.uint32, ["C", "A", "E"])


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, int | float):
        value = floats(name, value, (), dtype=float).item()
    if not (low <= value <= high and math.isfinite(value)):
        raise ValueError(f"{name} must be a finite number from {low} to {high}, not {value}")
    return float(value)


def whole(name: str, value: Any, low: int, high: int) -> int:
    try:
        found = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not low <= found <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {found}")
    return found


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def size(value: Any) -> tuple[int, int]:
    width, height = (whole("size", side, 1, MOST_PIXELS_A_SIDE) for side in shaped("size", value, (2,), kinds="iu").tolist())
    return width, height


def format_limits(limit: Limit | None) -> tuple[str, ...]:
    """Returns each limit as the command's `NAME=VALUE`."""
    if not isinstance(limit, Mapping | None):
        raise TypeError(f"limit must be a dictionary such as {{'memory': '512M'}}, not {limit!r}")
    return tuple(f"{str(name).replace('_', '-')}={value}" for name, value in (limit or {}).items())


def create_limits(timeout: float | None, limits: Sequence[str]) -> _native.Limits:
    if timeout is not None and number("timeout", timeout) <= 0:
        raise ValueError(f"timeout must be a positive number of seconds or None, not {timeout}")
    return _native.Limits(None if timeout is None else float(timeout), limits)


def poses(name: str, value: ArrayLike, *shapes: tuple[int | None, ...]) -> Array:
    found = floats(name, value, *shapes, dtype=float)
    if found.size and abs(found[..., 3, :] - LAST_ROW).max() > 1e-5:
        raise ValueError(f"{name} must end in the row 0, 0, 0, 1; is it transposed?")
    return found


def rigid(name: str, value: ArrayLike) -> list[list[float]]:
    """A pose with no scale, shear or mirror, which may lack its last row."""
    found = floats(name, value, (4, 4), (3, 4), dtype=float)
    found = poses(name, found if len(found) == 4 else np.vstack([found, LAST_ROW]), (4, 4))
    if abs(found[:3, :3] @ found[:3, :3].T - np.eye(3)).max() > 1e-3 or np.linalg.det(found[:3, :3]) < 0:
        raise ValueError(f"{name} must be a rotation and a translation, with no scale or mirror")
    return found.tolist()


def srgb(name: str, value: ArrayLike, *leading: int | None) -> Array:
    """RGBA bytes, from integers up to 255 or floats up to 1."""
    found = shaped(name, value, (*leading, 3), (*leading, 4))
    rgba = np.full((*found.shape[:-1], 4), 255, np.uint8)
    # People write (1, 0, 0) for red and an alpha of 1 for opaque, whichever scale the other part has. Only uint8 is certain.
    for channels in (slice(0, 3), slice(3, found.shape[-1])):
        part = found[..., channels]
        is_fraction = part.dtype.kind == "f" or (part.dtype != np.uint8 and part.max(initial=0) <= 1)
        levels = part * 255.0 if is_fraction else part
        if not ((levels > -0.5) & (levels < 255.5)).all():
            raise ValueError(f"{name} must be integers from 0 to 255 or floats from 0 to 1")
        rgba[..., channels] = np.rint(levels)
    return rgba


def color(name: str, value: Color) -> list[int]:
    found = _native.css_color(value) if isinstance(value, str) else srgb(name, value).tolist()
    if found is None:
        raise ValueError(f"{name} must be a CSS colour or three or four numbers, not {value!r}")
    return found


def css(name: str, value: Color) -> str:
    return "#" + bytes(color(name, value)).hex()


_LINEAR = np.array([_native.to_linear([level] * 4) for level in range(256)], np.float32)


def linear_colors(name: str, value: ArrayLike | None, count: int) -> Array | None:
    return None if value is None else _LINEAR[srgb(name, value, count), [0, 1, 2, 3]]
