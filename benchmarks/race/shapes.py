"""Procedural meshes and textures for the workloads."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

TAU = 2 * np.pi
Surface = Callable[[np.ndarray, np.ndarray], tuple]


@dataclass
class Mesh:
    attributes: dict[str, np.ndarray]
    triangles: np.ndarray


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def tessellate(surface: Surface, columns: int, rows: int, repeat: tuple[float, float] = (1, 1)) -> Mesh:
    """A grid over (u, v) in the unit square, facing along dP/du x dP/dv."""

    def at(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*surface(u, v)), -1).astype(float)

    u, v = (a.ravel() for a in np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)))
    inner, step = v.clip(1e-3, 1 - 1e-3), 1e-4  # keeps the frame defined at a pole
    along_u = unit(at(u + step, inner) - at(u - step, inner))
    normals = unit(np.cross(along_u, at(u, inner + step) - at(u, inner - step)))
    corner = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).ravel()
    triangles = (corner[:, None] + [0, 1, columns + 2, 0, columns + 2, columns + 1]).reshape(-1, 3)
    attributes = {
        "POSITION": at(u, v),
        "NORMAL": normals,
        "TANGENT": np.c_[along_u, np.ones(len(u))],
        "TEXCOORD_0": np.c_[u, 1 - v] * repeat,
    }
    return Mesh(attributes, triangles)


def lathe(radius: Surface, height: Callable[[np.ndarray], np.ndarray]) -> Surface:
    return lambda u, v: (radius(u, v) * np.sin(TAU * u), height(v), radius(u, v) * np.cos(TAU * u))


def blob(rng: np.random.Generator, octaves: int, roughness: float) -> Surface:
    """A sphere of radius about 1 with seeded bumps."""
    waves = [(unit(rng.normal(size=3)) * 2 * 1.5**k, rng.uniform(0, TAU), roughness * 0.68**k) for k in range(octaves)]

    def surface(u: np.ndarray, v: np.ndarray) -> tuple:
        point = np.stack([np.sin(np.pi * v) * np.sin(TAU * u), -np.cos(np.pi * v), np.sin(np.pi * v) * np.cos(TAU * u)])
        return tuple(point * (1 + sum(size * np.sin(wave @ point + phase) for wave, phase, size in waves)))

    return surface


def torus(tube: float, sweep: float = TAU) -> Surface:
    def surface(u: np.ndarray, v: np.ndarray) -> tuple:
        ring = 1 + tube * np.cos(TAU * v)
        return ring * np.cos(sweep * u), ring * np.sin(sweep * u), tube * np.sin(TAU * v)

    return surface


def sheet(width: float, height: float, repeat: tuple[float, float] = (1, 1), cells: int = 1) -> Mesh:
    """A rectangle in the XY plane, facing +Z."""
    return tessellate(lambda u, v: ((u - 0.5) * width, (v - 0.5) * height, 0 * u), cells, cells, repeat)


def pose(position: Any = (0, 0, 0), yaw: float = 0, pitch: float = 0, scale: Any = 1) -> np.ndarray:
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    rotation = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]]) @ np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation * scale, position
    return matrix


def merge(parts: list[tuple[Mesh, np.ndarray]]) -> Mesh:
    """Joins meshes, each moved by a rigid matrix."""
    columns: dict[str, list[np.ndarray]] = {name: [] for name in parts[0][0].attributes}
    triangles, base = [], 0
    for mesh, matrix in parts:
        for name, values in mesh.attributes.items():
            moved = values.copy()
            if name != "TEXCOORD_0":
                moved[:, :3] = values[:, :3] @ matrix[:3, :3].T + (matrix[:3, 3] if name == "POSITION" else 0)
            columns[name].append(moved)
        triangles.append(mesh.triangles + base)
        base += len(mesh.attributes["POSITION"])
    return Mesh({name: np.concatenate(values) for name, values in columns.items()}, np.concatenate(triangles))


def box() -> Mesh:
    turns = [pose(yaw=k * TAU / 4) for k in range(4)] + [pose(pitch=k * TAU / 4) for k in (1, -1)]
    return merge([(sheet(2, 2), turn @ pose((0, 0, 1))) for turn in turns])


def noise(rng: np.random.Generator, size: int) -> np.ndarray:
    """Tileable pink noise in [0, 1]."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size))) * size
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=(size, size))) / np.maximum(frequency, 3) ** 1.4).real
    return (field - field.min()) / np.ptp(field)


def encode(pixels: np.ndarray) -> bytes:
    out = io.BytesIO()
    Image.fromarray((pixels.clip(0, 1) * 255).round().astype("u1")).save(out, "PNG", compress_level=1)
    return out.getvalue()


def masonry(rng: np.random.Generator, size: int) -> tuple[bytes, bytes, bytes]:
    """Base colour, normal and metallic-roughness maps of a brick-like surface."""
    y, x = np.mgrid[:size, :size] / size * rng.choice([4, 8])
    joints = np.minimum(abs(np.sin(np.pi * y)), 2 * abs(np.sin(np.pi * (x + np.floor(y)) / 2))).clip(0, 0.2) / 0.2
    grain = noise(rng, size)
    colour = rng.uniform(0.45, 1, 3) * ((0.55 + 0.45 * joints) * (0.55 + 0.6 * grain))[..., None]
    down, right = np.gradient((joints * 0.4 + grain) * size / 128)
    normal = unit(np.dstack([-right, down, np.ones_like(down)])) * 0.5 + 0.5
    return encode(colour), encode(normal), encode(np.dstack([joints, 0.4 + 0.55 * noise(rng, size), grain > 0.72]))


def leaf(rng: np.random.Generator, size: int) -> bytes:
    y, x = np.mgrid[:size, :size] / size
    inside = 0.42 * np.sin(np.pi * y) * (0.8 + 0.2 * np.sin(40 * y)) - abs(x - 0.5)
    return encode(np.dstack([(0.35 + 0.6 * noise(rng, size))[..., None] * (0.45, 0.9, 0.3), 0.5 + inside * 40]))
