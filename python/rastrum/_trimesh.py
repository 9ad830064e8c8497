"""Reading trimesh's objects, without importing it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._material import Material

if TYPE_CHECKING:
    from ._scene import Scene

# Where an OBJ gives a texture no colour, trimesh fills in this grey, and exporters black.
_NO_TINT = ([102, 102, 102], [0, 0, 0])


def is_scene(source: Any) -> bool:
    return hasattr(source, "graph")


def fill(scene: Scene, source: Any, crease_angle: float) -> None:
    """Adds each node of a trimesh scene as an object of its own, or else the one thing that `source` is."""
    if not is_scene(source):
        add(scene, source, None, crease_angle)
        return
    for node in source.graph.nodes_geometry:
        pose, name = source.graph[node]
        add(scene, source.geometry[name], None, crease_angle, name=str(node), pose=pose)


def add(scene: Scene, source: Any, material: Material | None, crease_angle: float, **placement: Any) -> int:
    if not hasattr(source, "vertices"):
        raise TypeError(f"source must be a path, bytes, or a trimesh mesh, scene, path or point cloud, not {type(source).__name__}")
    if hasattr(source, "entities"):
        return scene.add_lines(*_segments(source), material=material, **placement)
    if not hasattr(source, "faces"):
        colors = _convert_vertex_colors(source, source.colors) if len(source.colors) else None
        return scene.add_points(source.vertices, colors=colors, material=material, **placement)

    vertices, faces, visual = source.vertices, source.faces, source.visual
    # trimesh keeps a file's normals in its cache. If they are not there, asking would make ones that smooth every edge.
    arrays = {"normals": source.vertex_normals if "vertex_normals" in source._cache else None}
    if visual.kind == "texture":
        # trimesh has v running up.
        uvs = None if visual.uv is None else visual.uv * [1, -1] + [0, 1]
        # Beside a material, trimesh keeps vertex colours only from glTF.
        linear_colors = visual.vertex_attributes.get("color")
        arrays |= {"uvs": uvs, "colors": None if linear_colors is None else _encode_srgb(linear_colors)}
        if material is None and hasattr(visual.material, "materials"):
            return _add_multi_material_mesh(scene, source, arrays, crease_angle, placement)
        material = material or _material(visual.material)
    elif visual.kind == "face":
        corners = faces.ravel()
        vertices, faces = vertices[corners], np.arange(len(corners)).reshape(-1, 3)
        normals = None if arrays["normals"] is None else arrays["normals"][corners]
        arrays = {"normals": normals, "colors": np.repeat(visual.face_colors, 3, axis=0)}
    elif visual.kind == "vertex":
        arrays["colors"] = _convert_vertex_colors(source, visual.vertex_colors)
    return scene.add_mesh(vertices, faces, material=material, crease_angle=crease_angle, **arrays, **placement)


def _add_multi_material_mesh(
    scene: Scene, source: Any, arrays: dict[str, Any], crease_angle: float, placement: dict[str, Any]
) -> int:
    """Adds a group with one child for each material of a `MultiMaterial`. They all share the group's id."""
    materials = list(source.visual.material.materials)
    face_materials = source.visual.face_materials
    material_indices = np.zeros(len(source.faces), int) if face_materials is None else np.asarray(face_materials)
    used_indices = np.unique(material_indices).tolist()
    if material_indices.shape != (len(source.faces),) or not set(used_indices) <= set(range(len(materials))):
        raise ValueError(f"visual.face_materials must have an index below {len(materials)} for each of the {len(source.faces)} faces")
    converted = {index: None if materials[index] is None else _material(materials[index]) for index in used_indices}
    group = scene.add_group(**placement)
    for index, material in converted.items():
        vertex_indices, corners = np.unique(source.faces[material_indices == index].ravel(), return_inverse=True)
        part_arrays = {name: None if values is None else values[vertex_indices] for name, values in arrays.items()}
        scene.add_mesh(
            source.vertices[vertex_indices],
            corners.reshape(-1, 3),
            material=material,
            crease_angle=crease_angle,
            parent=group,
            id=group,
            layer=placement.get("layer", 0),
            **part_arrays,
        )
    return group


def _segments(path: Any) -> tuple[np.ndarray, np.ndarray]:
    lines = [entity.discrete(path.vertices) for entity in path.entities]
    ends = np.concatenate([np.empty((0, path.vertices.shape[1])), *(np.repeat(line, 2, axis=0)[1:-1] for line in lines if len(line))])
    return np.pad(ends, [(0, 0), (0, 3 - ends.shape[1])]), np.arange(len(ends)).reshape(-1, 2)


def _convert_vertex_colors(source: Any, colors: np.ndarray) -> np.ndarray:
    """Returns them as sRGB. trimesh leaves those of a glTF file linear, and marks what it read from one."""
    return _encode_srgb(colors) if "from_gltf_primitive" in source.metadata else colors


def _encode_srgb(linear_colors: np.ndarray) -> np.ndarray:
    found = np.asarray(linear_colors)
    colors = np.clip(found / (1.0 if found.dtype.kind == "f" else np.iinfo(found.dtype).max), 0, 1)
    linear = colors[:, :3]
    colors[:, :3] = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return colors


def _material(source: Any) -> Material:
    if not hasattr(source, "baseColorFactor"):
        image, color = getattr(source, "image", None), source.main_color
        if image is None:
            return Material(color, double_sided=True)
        return Material("white" if list(color[:3]) in _NO_TINT else color, texture=_pixels(image), double_sided=True)
    names = {
        "baseColor": "base_color",
        "metallicRoughness": "metallic_roughness",
        "normal": "normal",
        "occlusion": "occlusion",
        "emissive": "emissive",
    }
    images = {kind: getattr(source, f"{name}Texture") for name, kind in names.items()}
    factors = {
        "base_color": None if source.baseColorFactor is None else source.baseColorFactor / 255,
        "metallic": source.metallicFactor,
        "roughness": source.roughnessFactor,
        "emissive": source.emissiveFactor,
        "alpha_cutoff": source.alphaCutoff,
    }
    given: dict[str, Any] = {"metallic": 1, "roughness": 1} | {name: value for name, value in factors.items() if value is not None}
    textures = {kind: _pixels(image) for kind, image in images.items() if image is not None}
    return Material(textures=textures, double_sided=bool(source.doubleSided), alpha_mode=(source.alphaMode or "opaque").lower(), **given)


def _pixels(image: Any) -> np.ndarray:
    return np.asarray(image.convert("RGBA"))
