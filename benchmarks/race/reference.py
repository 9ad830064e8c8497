"""The peer: a tuned OpenGL forward renderer, timed on whatever driver EGL gives it.

It gets what a good engine would give it: a specialised shader per material, instancing, frustum culling and
front-to-back order. Culling, sorting and instance uploads happen before the clock starts. A timed round draws
every camera of the file and reads the images back into host memory.
"""

import argparse
import io
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import moderngl as gl
import numpy as np
from PIL import Image

from gltf import Document

HERE = Path(__file__).parent
SRGB8_ALPHA8, FRAMEBUFFER_SRGB, REPEAT = 0x8C43, 0x8DB9, 10497
INSTANCE = np.dtype([("model", "f4", (4, 4)), ("normal_matrix", "f4", (3, 3)), ("object", "u4")])
INSTANCE_FORMAT = [("model", "16f"), ("normal_matrix", "9f"), ("object", "1u")]
MAPS = {
    "baseColorTexture": "BASE_MAP",
    "metallicRoughnessTexture": "METALLIC_ROUGHNESS_MAP",
    "normalTexture": "NORMAL_MAP",
    "emissiveTexture": "EMISSIVE_MAP",
}
OUTPUTS = {"color": (4, "f1", "u1"), "depth": (1, "f4", "f4"), "ids": (1, "u4", "u4")}


@dataclass
class Primitive:
    program: gl.Program
    depth_program: gl.Program | None
    uniforms: list[tuple[gl.Uniform, Any]]
    textures: list[tuple[int, gl.Texture]]
    vertices: list[tuple[gl.Buffer, str, str]]
    indices: gl.Buffer | None
    instances: np.ndarray
    spheres: np.ndarray  # world-space centre and radius of each instance
    mode: str
    double_sided: bool
    mirrored: bool


@dataclass
class Draw:
    primitive: Primitive
    shaded: gl.VertexArray
    depth_only: gl.VertexArray | None
    count: int


class Renderer:
    def __init__(self, doc: Document, size: tuple[int, int], msaa: int, outputs: list[str], prepass: bool) -> None:
        libraries = os.environ.get("RACE_GL_LIBRARIES")
        paths = {"libegl": f"{libraries}/libEGL.so.1", "libgl": f"{libraries}/libGL.so.1"} if libraries else {}
        self.ctx = gl.create_context(standalone=True, backend="egl", require=430, **paths)
        self.doc, self.size, self.outputs, self.prepass = doc, size, outputs, prepass
        self.programs: dict[frozenset, gl.Program] = {}
        self.textures: dict[tuple[int, bool], gl.Texture] = {}
        nodes = doc.placed_nodes()
        lights = doc.json["extensions"]["KHR_lights_punctual"]["lights"]
        self.lights = [
            (world[:3, 2], lights[node["extensions"]["KHR_lights_punctual"]["light"]])
            for _, node, world in nodes
            if "KHR_lights_punctual" in node.get("extensions", {})
        ]
        self.primitives = self.upload(nodes)
        cameras = sorted(((node["camera"], world) for _, node, world in nodes if "camera" in node), key=lambda c: c[0])
        self.views = [self.plan(doc.json["cameras"][index]["perspective"], world) for index, world in cameras]
        # Small views share one target, so that they cost one flush and one read.
        self.per_target = min(len(self.views), max(1, 8192 // size[1])) if size[0] <= 256 else 1
        self.targets = [self.target(msaa) for _ in range(0, len(self.views), self.per_target)]
        shape = (len(self.targets) * self.per_target, size[1], size[0])
        self.images = {name: np.empty((*shape, OUTPUTS[name][0]), OUTPUTS[name][2]) for name in outputs}

    def target(self, msaa: int) -> tuple[gl.Framebuffer, gl.Framebuffer]:
        size = (self.size[0], self.size[1] * self.per_target)

        def attachments(samples: int) -> list[gl.Texture]:
            return [
                self.ctx.texture(size, OUTPUTS[name][0], samples=samples, dtype=OUTPUTS[name][1],
                                 internal_format=SRGB8_ALPHA8 if name == "color" else None)
                for name in self.outputs
            ]  # fmt: skip

        samples = msaa if msaa > 1 else 0
        drawn = self.ctx.framebuffer(attachments(samples), self.ctx.depth_renderbuffer(size, samples=samples))
        return drawn, self.ctx.framebuffer(attachments(0)) if samples else drawn

    def program(self, flags: set[str]) -> gl.Program:
        key = frozenset(flags)
        if key not in self.programs:
            head = f"#version 430\n#define LIGHTS {len(self.lights)}\n" + "".join(f"#define {f}\n" for f in sorted(flags))
            program = self.ctx.program(*(head + (HERE / f"reference.{stage}").read_text() for stage in ("vert", "frag")))
            if "to_light" in program:
                program["to_light"].write(np.array([d / np.linalg.norm(d) for d, _ in self.lights], "f4"))
                colours = [np.multiply(light["color"], light["intensity"]) for _, light in self.lights]
                program["light_color"].write(np.array(colours, "f4"))
            self.programs[key] = program
        return self.programs[key]

    def texture(self, index: int, srgb: bool) -> gl.Texture:
        if (index, srgb) not in self.textures:
            entry = self.doc.json["textures"][index]
            sampler = self.doc.json["samplers"][entry["sampler"]] if "sampler" in entry else {}
            encoded = self.doc.view(self.doc.json["images"][entry["source"]]["bufferView"])
            image = Image.open(io.BytesIO(encoded)).convert("RGBA")
            texture = self.ctx.texture(image.size, 4, image.tobytes(), internal_format=SRGB8_ALPHA8 if srgb else None)
            texture.build_mipmaps()
            texture.filter = (sampler.get("minFilter", gl.LINEAR_MIPMAP_LINEAR), sampler.get("magFilter", gl.LINEAR))
            texture.repeat_x, texture.repeat_y = (sampler.get(axis, REPEAT) == REPEAT for axis in ("wrapS", "wrapT"))
            self.textures[index, srgb] = texture
        return self.textures[index, srgb]

    def upload(self, nodes: list[tuple[int, dict, np.ndarray]]) -> list[Primitive]:
        users: dict[tuple[int, bool], list[tuple[int, np.ndarray]]] = {}
        for index, node, world in nodes:
            if "mesh" in node:
                users.setdefault((node["mesh"], bool(np.linalg.det(world) < 0)), []).append((index, world))
        return [
            self.primitive(source, placed, mirrored)
            for (mesh, mirrored), placed in users.items()
            for source in self.doc.json["meshes"][mesh]["primitives"]
        ]

    def primitive(self, source: dict, placed: list[tuple[int, np.ndarray]], mirrored: bool) -> Primitive:
        material = self.doc.json["materials"][source["material"]] if "material" in source else {}
        material = material | material.get("pbrMetallicRoughness", {})
        mode, double_sided = material.get("alphaMode", "OPAQUE"), material.get("doubleSided", False)
        switches = {
            "DOUBLE_SIDED": double_sided,
            "UNLIT": "KHR_materials_unlit" in material.get("extensions", {}),
            "SENSOR": len(self.outputs) > 1,
        }
        flags = {mode} | {f"HAS_{name}" for name in source["attributes"]} | {k for k, on in switches.items() if on}
        program = self.program(flags | {flag for name, flag in MAPS.items() if name in material})
        values = {
            "base_factor": tuple(material.get("baseColorFactor", (1, 1, 1, 1))),
            "emissive_factor": tuple(material.get("emissiveFactor", (0, 0, 0))),
            "metallic_factor": material.get("metallicFactor", 1),
            "roughness_factor": material.get("roughnessFactor", 1),
            "normal_scale": material.get("normalTexture", {}).get("scale", 1),
            "alpha_cutoff": material.get("alphaCutoff", 0.5),
        }
        columns = {name: self.doc.accessor(index).astype("f4") for name, index in source["attributes"].items()}
        worlds = np.array([world for _, world in placed])
        instances = np.empty(len(placed), INSTANCE)
        instances["model"], instances["normal_matrix"] = worlds.transpose(0, 2, 1), np.linalg.inv(worlds[:, :3, :3])
        instances["object"] = [index + 1 for index, _ in placed]
        low, high = columns["POSITION"].min(0), columns["POSITION"].max(0)
        radii = np.linalg.norm(abs(worlds[:, :3, :3]) @ ((high - low) / 2), axis=1)
        indexed = "indices" in source
        return Primitive(
            program=program,
            depth_program=self.program({"DEPTH_ONLY"}) if self.prepass and mode == "OPAQUE" else None,
            uniforms=[(program[name], value) for name, value in values.items() if name in program],
            textures=[(unit, self.texture(material[n]["index"], unit in (0, 3))) for unit, n in enumerate(MAPS) if n in material],
            vertices=[(self.ctx.buffer(column), f"{column.shape[1]}f", name) for name, column in columns.items()],
            indices=self.ctx.buffer(self.doc.accessor(source["indices"]).astype("u4")) if indexed else None,
            instances=instances,
            spheres=np.c_[worlds[:, :3, :3] @ ((low + high) / 2) + worlds[:, :3, 3], radii],
            mode=mode,
            double_sided=double_sided,
            mirrored=mirrored,
        )

    def vertex_array(self, program: gl.Program, primitive: Primitive, instances: gl.Buffer) -> gl.VertexArray:
        layout = " ".join(form if name in program else f"{form[:-1]}x4" for name, form in INSTANCE_FORMAT)
        content: list[tuple] = [column for column in primitive.vertices if column[2] in program]
        content.append((instances, f"{layout}/i", *(name for name, _ in INSTANCE_FORMAT if name in program)))
        return self.ctx.vertex_array(program, content, primitive.indices)

    def plan(self, lens: dict, world: np.ndarray) -> tuple[list[tuple[gl.Uniform, bytes]], list[Draw]]:
        """One camera's uniforms, and its draws culled and in order."""
        focal, near, far = 1 / np.tan(lens["yfov"] / 2), lens["znear"], lens["zfar"]
        projection = np.diag([focal * self.size[1] / self.size[0], -focal, (far + near) / (near - far), 0])  # row 0 on top
        projection[2, 3], projection[3, 2] = 2 * far * near / (near - far), -1
        matrix = projection @ np.linalg.inv(world)
        planes = np.concatenate([matrix[3] + matrix[:3], matrix[3] - matrix[:3]])
        planes /= np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
        batches: list[tuple] = []
        for primitive in self.primitives:
            centres, radii = primitive.spheres[:, :3], primitive.spheres[:, 3:]
            (seen,) = np.nonzero((centres @ planes[:, :3].T + planes[:, 3] > -radii).all(1))
            distance = np.linalg.norm(centres - world[:3, 3], axis=1)
            if primitive.mode == "BLEND":
                batches += [((2, -distance[k]), primitive, [k]) for k in seen]
            elif len(seen):
                nearest_first = seen[np.argsort(distance[seen])]
                batches.append(((primitive.mode == "MASK", (distance + radii[:, 0])[seen].min()), primitive, nearest_first))
        draws = []
        for _, primitive, chosen in sorted(batches, key=lambda batch: batch[0]):
            buffer = self.ctx.buffer(primitive.instances[chosen].tobytes())
            depth_only = primitive.depth_program and self.vertex_array(primitive.depth_program, primitive, buffer)
            draws.append(Draw(primitive, self.vertex_array(primitive.program, primitive, buffer), depth_only, len(chosen)))
        values = {"view_projection": matrix.T.astype("f4").tobytes(), "eye": world[:3, 3].astype("f4").tobytes()}
        return [(p[name], value) for p in self.programs.values() for name, value in values.items() if name in p], draws

    def draw(self, draw: Draw, array: gl.VertexArray) -> None:
        primitive = draw.primitive
        cull, blend = gl.CULL_FACE * (not primitive.double_sided), gl.BLEND * (primitive.mode == "BLEND")
        self.ctx.enable_only(gl.DEPTH_TEST | cull | blend)
        self.ctx.front_face = "ccw" if primitive.mirrored else "cw"
        array.render(instances=draw.count)

    def view(self, target: gl.Framebuffer, uniforms: list[tuple[gl.Uniform, bytes]], draws: list[Draw]) -> None:
        for uniform, value in uniforms:
            uniform.write(value)
        if self.prepass:
            target.color_mask = [(False,) * 4] * len(self.outputs) if len(self.outputs) > 1 else (False,) * 4
            for draw in draws:
                if draw.depth_only:
                    self.draw(draw, draw.depth_only)
            target.color_mask = [(True,) * 4] * len(self.outputs) if len(self.outputs) > 1 else (True,) * 4
        for draw in draws:
            target.depth_mask = draw.primitive.mode != "BLEND"
            for uniform, value in draw.primitive.uniforms:
                uniform.value = value
            for unit, texture in draw.primitive.textures:
                texture.use(unit)
            self.draw(draw, draw.shaded)
        target.depth_mask = True

    def round(self) -> None:
        (width, height), step = self.size, self.per_target
        self.ctx.enable_direct(FRAMEBUFFER_SRGB)
        self.ctx.depth_func, self.ctx.blend_func = "<=", (gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA)
        for k, (drawn, resolved) in enumerate(self.targets):
            drawn.use()
            drawn.clear(0, 0, 0, 1)
            for row, view in enumerate(self.views[k * step : (k + 1) * step]):
                drawn.viewport = (0, row * height, width, height)
                self.view(drawn, *view)
            if resolved is not drawn:
                self.ctx.copy_framebuffer(resolved, drawn)
        for k, (_, resolved) in enumerate(self.targets):
            for attachment, name in enumerate(self.outputs):
                components, dtype, _ = OUTPUTS[name]
                into = self.images[name][k * step : (k + 1) * step]
                resolved.read_into(into, (0, 0, width, height * step), components, attachment, dtype=dtype)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for k in range(len(self.views)):
            Image.fromarray(self.images["color"][k]).save(folder / f"color_{k:04}.png", compress_level=1)
            if len(self.outputs) > 1:
                depth = self.images["depth"][k, ..., 0]
                np.save(folder / f"depth_{k:04}.npy", np.where(depth > 0, depth, np.inf))
                np.save(folder / f"ids_{k:04}.npy", self.images["ids"][k, ..., 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--size", required=True, help="WIDTHxHEIGHT")
    parser.add_argument("--msaa", type=int, default=1)
    parser.add_argument("--outputs", default="color", choices=["color", "color,depth,ids"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prepass", action="store_true", help="lay down depth before shading")
    parser.add_argument("--save", type=Path, help="folder for the last round's images")
    args = parser.parse_args()
    width, height = map(int, args.size.split("x"))
    renderer = Renderer(Document.open(args.scene), (width, height), args.msaa, args.outputs.split(","), args.prepass)
    renderer.round()  # compiles the shaders
    times = []
    for _ in range(args.rounds):
        start = time.perf_counter()
        renderer.round()
        times.append((time.perf_counter() - start) * 1000)
    if args.save:
        renderer.save(args.save)
    print(json.dumps({"device": renderer.ctx.info["GL_RENDERER"], "cameras": len(renderer.views), "round_ms": times}))


if __name__ == "__main__":
    main()
