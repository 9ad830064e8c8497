"""The benchmark scenes: self-contained GLB files with their cameras and three directional lights."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import shapes
from gltf import Document
from shapes import TAU, Mesh, pose, tessellate

# A folder that holds WaterBottle and ToyCar at any depth, such as a clone of KhronosGroup/glTF-Sample-Assets.
MODELS = Path(os.environ.get("RACE_MODELS", "models"))
FLAT = pose(pitch=-TAU / 4)


class Builder:
    def __init__(self, seed: int, aspect: float) -> None:
        self.doc, self.rng, self.aspect = Document(), np.random.default_rng(seed), aspect

    def texture(self, encoded: bytes) -> dict:
        self.doc.json["samplers"] = [{"magFilter": 9729, "minFilter": 9987}]
        image = self.doc.add("images", self.doc.embedded_image(encoded))
        return {"index": self.doc.add("textures", {"source": image, "sampler": 0})}

    def plain(self, alpha: float = 1, colour: Any = None, **fields: object) -> int:
        colour = self.rng.uniform(0.1, 0.9, 3) if colour is None else colour
        pbr = {"baseColorFactor": [*colour, alpha], "metallicFactor": 0, "roughnessFactor": self.rng.uniform(0.35, 0.9)}
        return self.doc.add("materials", {"pbrMetallicRoughness": pbr, **fields})

    def textured(self, size: int, **fields: object) -> int:
        colour, normal, roughness = map(self.texture, shapes.masonry(self.rng, size))
        pbr = {"baseColorTexture": colour, "metallicRoughnessTexture": roughness}
        return self.doc.add("materials", {"pbrMetallicRoughness": pbr, "normalTexture": normal, **fields})

    def mesh(self, mesh: Mesh, material: int, keep: tuple[str, ...] = ()) -> int:
        attributes = {k: self.doc.add_accessor(v) for k, v in mesh.attributes.items() if not keep or k in keep}
        indices = self.doc.add_accessor(mesh.triangles.ravel())
        return self.doc.add("meshes", {"primitives": [{"attributes": attributes, "indices": indices, "material": material}]})

    def place(self, mesh: int, matrix: np.ndarray) -> None:
        self.doc.add_node(matrix, mesh=mesh)

    def camera(self, eye: object, target: object, near: float, far: float) -> None:
        lens = {"yfov": 0.9, "aspectRatio": self.aspect, "znear": near, "zfar": far}
        self.doc.add_node(look_at(eye, target), camera=self.doc.add("cameras", {"type": "perspective", "perspective": lens}))

    def orbit(self, count: int, centre: object, distance: float, lift: tuple[float, float] = (0.1, 0.6)) -> None:
        for k in range(count):
            turn = pose(yaw=TAU * (k + self.rng.random()) / count, pitch=-self.rng.uniform(*lift))
            self.camera(centre + turn[:3, 2] * distance, centre, distance / 20, distance * 20)

    def light(self) -> None:
        rig = [((0.5, 1, 0.6), (1, 0.96, 0.9), 2.2), ((-1, 0.3, 0.4), (0.8, 0.9, 1), 1.2), ((0.3, -0.25, -1), (1, 1, 1), 1.2)]
        self.doc.use_extension("KHR_lights_punctual")
        lights = [{"type": "directional", "color": colour, "intensity": lux} for _, colour, lux in rig]
        self.doc.json["extensions"] = {"KHR_lights_punctual": {"lights": lights}}
        for index, (source, _, _) in enumerate(rig):
            self.doc.add_node(look_at(source, (0, 0, 0)), extensions={"KHR_lights_punctual": {"light": index}})


def look_at(eye: Any, target: Any) -> np.ndarray:
    back = shapes.unit(np.subtract(eye, target, dtype=float))
    right = shapes.unit(np.cross((0, 1, 0), back))
    matrix = np.eye(4)
    matrix[:3] = np.c_[right, np.cross(back, right), back, eye]
    return matrix


def cube(b: Builder) -> None:
    mesh = shapes.box()
    mesh.attributes["COLOR_0"] = mesh.attributes["POSITION"] * 0.4 + 0.5
    b.doc.use_extension("KHR_materials_unlit")
    unlit = b.plain(colour=(1, 1, 1), extensions={"KHR_materials_unlit": {}})
    b.place(b.mesh(mesh, unlit, ("POSITION", "COLOR_0")), pose())
    b.orbit(16, np.zeros(3), 4.5)


def hall(b: Builder) -> None:
    stone = [b.textured(1024) for _ in range(6)]
    b.place(b.mesh(shapes.sheet(44, 16, (11, 4), 8), stone[0]), FLAT)
    b.place(b.mesh(shapes.sheet(44, 16, (11, 4), 8), stone[1]), pose((0, 12, 0), pitch=TAU / 4))
    wall, end = b.mesh(shapes.sheet(44, 12, (11, 3), 8), stone[2]), b.mesh(shapes.sheet(16, 12, (4, 3), 8), stone[2])
    fluted = shapes.lathe(lambda u, v: 0.42 + 0.02 * np.cos(12 * TAU * u) + 0.25 * (2 * v - 1) ** 12, lambda v: 3.6 * v)
    column = b.mesh(tessellate(fluted, 48, 16, (1, 1.5)), stone[3])
    arch = b.mesh(tessellate(shapes.torus(0.22, np.pi), 24, 12, (2, 1)), stone[4])
    vase = b.mesh(tessellate(shapes.lathe(lambda u, v: 0.35 + 0.15 * np.sin(5 * v), lambda v: v), 40, 24), stone[5])
    cloth = tessellate(lambda u, v: (3 * u - 1.5, 3.2 * v, 0.14 * np.sin(30 * u) * (1.2 - v)), 64, 32)
    curtains = [b.mesh(cloth, b.textured(1024, doubleSided=True)) for _ in range(3)]
    pbr = {"baseColorTexture": b.texture(shapes.leaf(b.rng, 512)), "metallicFactor": 0, "roughnessFactor": 0.7}
    foliage = b.doc.add("materials", {"pbrMetallicRoughness": pbr, "alphaMode": "MASK", "doubleSided": True})
    sprays = [pose(b.rng.normal(0, 0.3, 3), *b.rng.uniform(0, TAU, 2)) for _ in range(150)]
    plant = b.mesh(shapes.merge([(shapes.sheet(0.4, 0.6), spray) for spray in sprays]), foliage)
    for side in (-1, 1):
        b.place(wall, pose((0, 6, 8 * side), yaw=np.pi * (side > 0)))
        b.place(end, pose((22 * side, 6, 0), yaw=-side * TAU / 4))
        for x in range(-20, 21, 4):
            for y in (0, 6):
                b.place(column, pose((x, y, 4 * side)))
                b.place(arch, pose((x + 2, y + 3.6, 4 * side), scale=2))
                if b.rng.random() < 0.55:
                    b.place(int(b.rng.choice(curtains)), pose((x + 2, y + 0.2, 4.1 * side)))
            b.place(vase, pose((x + 2, 0, 2.8 * side)))
            b.place(plant, pose((x + 2, 1.5, 2.8 * side), yaw=b.rng.uniform(0, TAU)))
    for k in range(6):
        x = b.rng.uniform(10, 20) * (-1) ** k
        eye = (x, b.rng.uniform(1.5, 5), b.rng.uniform(-1.5, 1.5))
        b.camera(eye, (0, b.rng.uniform(1, 5), b.rng.uniform(-5, 5)), 0.1, 100)


def scan(b: Builder) -> None:
    mesh = tessellate(shapes.blob(b.rng, 12, 0.12), 2000, 1000)
    mesh.attributes["COLOR_0"] = 0.55 + 0.3 * np.sin(mesh.attributes["POSITION"] * 7)
    b.place(b.mesh(mesh, b.plain(colour=(1, 1, 1)), ("POSITION", "NORMAL", "COLOR_0")), pose())
    b.orbit(4, np.zeros(3), 2.9, (-0.5, 0.5))


def city(b: Builder) -> None:
    keep = ("POSITION", "NORMAL")
    towers = [b.mesh(shapes.box(), b.plain(), keep) for _ in range(16)]
    props = [b.mesh(tessellate(shapes.blob(b.rng, 3, 0.2), 8 + k, 5 + k // 2), b.plain(), keep) for k in range(16)]
    b.place(b.mesh(shapes.sheet(1000, 1000, cells=4), b.plain(), keep), FLAT)
    for x in range(-500, 500, 10):
        for z in range(-500, 500, 10):
            height = b.rng.uniform(2, 12)
            b.place(int(b.rng.choice(towers)), pose((x + 5, height - 0.5, z + 5), scale=(3, height, 3)))
            for dx, dz in b.rng.uniform(0, 10, (4, 2)):
                b.place(int(b.rng.choice(props)), pose((x + dx, 0.5, z + dz), yaw=dx, scale=0.7))
    for k in range(6):
        x = 10 * round(b.rng.uniform(-20, 20))
        b.camera((x, (3, 60, 220)[k % 3], 400), (x + b.rng.uniform(-150, 150), 0, 0), 1, 2000)


def glass(b: Builder) -> None:
    b.place(b.mesh(shapes.sheet(30, 30, (6, 6), 4), b.textured(1024)), pose((0, -4, 0)) @ FLAT)
    ball = tessellate(shapes.blob(b.rng, 1, 0), 32, 16)
    balls = [b.mesh(ball, b.plain(0.35, alphaMode="BLEND"), ("POSITION", "NORMAL")) for _ in range(8)]
    for _ in range(200):
        b.place(int(b.rng.choice(balls)), pose(b.rng.uniform(-1, 1, 3) * (6, 3, 6), scale=b.rng.uniform(0.5, 1.2)))
    b.orbit(4, np.zeros(3), 14)


def tabletop(cameras: int) -> Callable[[Builder], None]:
    def build(b: Builder) -> None:
        b.place(b.mesh(shapes.sheet(4, 4, (4, 4), 2), b.textured(512)), FLAT)
        for k in range(30):
            surface = shapes.torus(0.35) if k % 3 == 0 else shapes.blob(b.rng, 5, 0.2)
            mesh = b.mesh(tessellate(surface, 40, 24), b.textured(256) if k % 2 else b.plain())
            x, z, size = *b.rng.uniform(-0.6, 0.6, 2), b.rng.uniform(0.04, 0.1)
            yaw, pitch = b.rng.uniform(0, TAU, 2)
            b.place(mesh, pose((x, size, z), yaw, pitch, size))
        b.orbit(cameras, np.zeros(3), 1.3, (0.3, 1.2))

    return build


def keep_core_materials(doc: Document) -> None:
    """Drops what the peer's shader lacks, so that both sides do the same work."""
    for material in doc.json.get("materials", []):
        material.pop("extensions", None)
        for slots in (material, material.get("pbrMetallicRoughness", {})):
            for name in [name for name in slots if name.endswith("Texture")]:
                slots[name].pop("extensions", None)
                slots[name].pop("texCoord", None)
    for primitive in (primitive for mesh in doc.json["meshes"] for primitive in mesh["primitives"]):
        if "material" in primitive and "TANGENT" not in primitive["attributes"]:
            doc.json["materials"][primitive["material"]].pop("normalTexture", None)
    doc.json.pop("extensionsRequired", None)


def model(path: Path, distance: float) -> Callable[[Builder], None]:
    """A model file, seen from `distance` times its half diagonal."""

    def build(b: Builder) -> None:
        b.doc = doc = Document.open(path)
        keep_core_materials(doc)
        doc.json.pop("cameras", None)
        points = []
        for _, node, world in doc.placed_nodes():
            node.pop("camera", None)
            node.pop("extensions", None)
            for primitive in doc.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
                points.append(doc.accessor(primitive["attributes"]["POSITION"]) @ world[:3, :3].T + world[:3, 3])
        low, high = np.concatenate(points).min(0), np.concatenate(points).max(0)
        b.orbit(8, (low + high) / 2, float(np.linalg.norm(high - low)) / 2 * distance)

    return build


def public(name: str, distance: float) -> Callable[[Builder], None]:
    """One of Khronos's sample models, looked for only when its workload runs."""

    def build(b: Builder) -> None:
        path = next(MODELS.glob(f"**/{name}/glTF/{name}.gltf"), None)
        if path is None:
            raise SystemExit(f"set RACE_MODELS to a folder that holds {name}/glTF/{name}.gltf")
        model(path, distance)(b)

    return build


@dataclass
class Workload:
    build: Callable[[Builder], None]
    width: int
    height: int
    msaa: int = 1
    outputs: str = "color"

    def write(self, path: Path, seed: int) -> None:
        builder = Builder(seed, self.width / self.height)
        self.build(builder)
        builder.light()
        builder.doc.save(path)


WORKLOADS = {
    "cube": Workload(cube, 800, 480),
    "hall": Workload(hall, 1920, 1080),
    "hall-msaa": Workload(hall, 1280, 720, msaa=4),
    "scan": Workload(scan, 1920, 1080),
    "city": Workload(city, 1920, 1080),
    "glass": Workload(glass, 1280, 720),
    "sensors": Workload(tabletop(64), 128, 128, outputs="color,depth,ids"),
    "rgbd": Workload(tabletop(8), 640, 480, outputs="color,depth,ids"),
    "bottle": Workload(public("WaterBottle", 2.0), 1024, 1024, msaa=4),
    "toycar": Workload(public("ToyCar", 0.8), 1920, 1080),
}
