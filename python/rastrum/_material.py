"""Materials, and the images and shaders that they use."""

import os
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _native
from ._checks import Color, Path

TextureSource: TypeAlias = "Texture | Path | bytes | ArrayLike"


class Texture:
    """An image for materials, which can be shared between them and between scenes.

    `source` is a path, the bytes of an image file, or an array of shape (H, W), (H, W, 3) or (H, W, 4): bytes, or floats
    from 0 to 1. Colours are sRGB. (0, 0) is the top left, as in glTF. `wrap` is "repeat", "clamp" or "mirror".
    """

    def __init__(self, source: Path | bytes | ArrayLike, *, wrap: str = "repeat", nearest: bool = False) -> None:
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                self._raw = _native.Texture((os.fspath(source), file.read()), wrap, nearest)
        elif isinstance(source, bytes):
            self._raw = _native.Texture(("the bytes", source), wrap, nearest)
        else:
            pixels = check.shaped("source", source, (None, None), (None, None, 3), (None, None, 4))
            self._raw = _native.Texture(
                check.srgb("source", np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels, None, None), wrap, nearest
            )


class Shader:
    """WGSL text, which runs on both back ends. A fault raises RenderError with `name`, the line and the column."""

    def __init__(self, source: str, name: str = "shader") -> None:
        if check.instance("source", source, str).endswith(".wgsl") and "\n" not in source:
            raise ValueError(f"a shader is WGSL text, not a path; pass Path({source!r}).read_text()")
        self._raw = _native.Shader(name, source)


class Environment:
    """An equirectangular panorama, prefiltered once for any number of scenes: a path, or (H, W, 3) linear floats."""

    def __init__(self, source: Path | ArrayLike) -> None:
        if isinstance(source, str | os.PathLike):
            os.stat(source)
            self._raw = _native.Environment.load(source)
        else:
            self._raw = _native.Environment.from_pixels(check.floats("source", source, (None, None, 3)))


class Material:
    """What a surface looks like: glTF's model with its extensions, or a shader. It never changes.

    `color` is sRGB: a CSS colour, integers up to 255 or floats up to 1. Integers that are all 0 or 1 count as floats, in the
    colour and in the alpha separately, unless they are uint8. `texture` multiplies it. `textures` holds other maps
    by the names "normal", "metallic_roughness", "occlusion", "emissive", "clearcoat", "transmission" and so on.
    `alpha_mode` is "opaque", "mask" or "blend"; by default it is "blend" if `color` is not opaque.
    `parameters` are the members of a shader's `material` struct.

    Other keywords are glTF's factors, in linear light: metallic, roughness, emissive, ior, specular, specular_color,
    clearcoat, clearcoat_roughness, sheen_color, sheen_roughness, transmission, thickness, attenuation_color,
    attenuation_distance, dispersion, diffuse_transmission, diffuse_transmission_color, iridescence, iridescence_ior,
    iridescence_thickness, anisotropy, anisotropy_rotation, normal_scale and occlusion_strength; and line_width in pixels.
    """

    def __init__(
        self,
        color: Color = "white",
        *,
        texture: "TextureSource | None" = None,
        textures: "Mapping[str, TextureSource] | None" = None,
        unlit: bool = False,
        double_sided: bool = False,
        alpha_mode: str | None = None,
        alpha_cutoff: float = 0.5,
        point_size: float | None = None,
        shader: Shader | str | None = None,
        parameters: Mapping[str, ArrayLike] | None = None,
        **factors: ArrayLike,
    ) -> None:
        rgba = check.color("color", color)
        maps = {**({} if texture is None else {"base_color": texture}), **(textures or {})}
        modes = alpha_mode or ("opaque" if rgba[3] == 255 else "blend"), check.number("alpha_cutoff", alpha_cutoff), double_sided, unlit
        self._raw = _native.Material(
            {"base_color": _native.to_linear(rgba), **_numbers(factors)},
            {kind: (image if isinstance(image, Texture) else Texture(image))._raw for kind, image in maps.items()},
            (*modes, None if point_size is None else check.number("point_size", point_size, 0)),
            None if shader is None else (shader if isinstance(shader, Shader) else Shader(shader))._raw,
            _numbers(parameters or {}),
        )


def _numbers(values: Mapping[str, ArrayLike]) -> dict[str, list[float]]:
    return {name: check.floats(name, value, (), (None,), (None, None), dtype=float).T.ravel().tolist() for name, value in values.items()}
