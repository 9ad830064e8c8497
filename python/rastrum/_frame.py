"""The images of a render."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from . import _native
from ._camera import Camera
from ._checks import Array, Path

MOST_SHOWN = 16


@dataclasses.dataclass(eq=False, repr=False)
class Frame:
    """The images of one camera, or of N along a first axis. Those that were not asked for are None."""

    color: Array | None = None
    """(H, W, 4) uint8: sRGB with straight alpha."""
    depth: Array | None = None
    """(H, W) float32: the distance along the view axis. The background is infinite."""
    ids: Array | None = None
    """(H, W) uint32. The background is 0."""
    normals: Array | None = None
    """(H, W, 3) float32, in the world. The background is 0."""
    cameras: Camera | list[Camera] | None = None
    """What it was rendered with, unless that was a stack."""

    def _images(self) -> dict[str, Array | None]:
        return {"color": self.color, "depth": self.depth, "ids": self.ids, "normals": self.normals}

    def __repr__(self) -> str:
        return f"Frame({', '.join(f'{name}={image.shape}' for name, image in self._images().items() if image is not None)})"

    def __getitem__(self, index: int) -> Frame:
        """One camera's images, not copied."""
        if not isinstance(self.cameras, list):
            raise TypeError("this frame has one camera")
        color, depth, ids, normals = (None if image is None else image[index] for image in self._images().values())
        return Frame(color, depth, ids, normals, self.cameras[index])

    def point_cloud(self) -> Array:
        """The (N, 3) places in the world of all pixels that show something. `color[np.isfinite(depth)]` are their colours."""
        if self.depth is None or self.cameras is None:
            raise ValueError('a point cloud needs "depth" among the outputs of `render`')
        if isinstance(self.cameras, list):
            return np.concatenate([camera.point_cloud(depth) for camera, depth in zip(self.cameras, self.depth, strict=True)])
        return self.cameras.point_cloud(self.depth)

    def save(self, path: Path) -> None:
        """Writes one camera's colour as .png or .jpg."""
        _native.save_image(path, self._one_picture())

    def png(self) -> bytes:
        """One camera's colour as the bytes of a PNG file."""
        return _native.encode_png(self._one_picture())

    def _one_picture(self) -> Array:
        if self.color is None or self.color.ndim != 3:
            raise ValueError("this needs the colour of one camera, such as frame[0]")
        return np.ascontiguousarray(self.color)

    def _repr_png_(self) -> bytes | None:
        """For Jupyter: the first image that it has, with up to 16 cameras in a grid."""
        name, image = next(((name, image) for name, image in self._images().items() if image is not None), ("", None))
        if image is None:
            return None
        pictures = _shown(name, image[:MOST_SHOWN] if isinstance(self.cameras, list) else image[None])
        columns = math.ceil(math.sqrt(len(pictures)))
        padded = np.concatenate([pictures, np.zeros((-len(pictures) % columns, *pictures.shape[1:]), np.uint8)])
        return _native.encode_png(np.vstack([np.hstack(list(row)) for row in padded.reshape(-1, columns, *pictures.shape[1:])]))


def _shown(name: str, images: Array) -> Array:
    if name == "color":
        return images
    if name == "depth":
        drawn = np.isfinite(images)
        near, far = images[drawn].min(initial=np.inf), images[drawn].max(initial=0)
        share = (np.where(drawn, images, 0) - min(near, far)) / max(far - near, 1e-20)
        rgb = np.where(drawn, 255 - 200 * share, 0)[..., None].repeat(3, -1)
    elif name == "ids":
        drawn, rgb = images != 0, images[..., None].astype(np.int64) * [97, 157, 211] % 200 + 55
    else:
        drawn, rgb = np.asarray(images.any(-1)), images * 127 + 128
    return np.concatenate([rgb, drawn[..., None] * 255], -1).astype(np.uint8)
