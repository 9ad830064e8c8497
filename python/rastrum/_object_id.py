"""The value that adding an object returns."""

from __future__ import annotations

from typing import Any


class ObjectId(int):
    """An object's id, which also remembers the object.

    It is an integer for every purpose. Given back to its scene, it addresses the object that was added even if others share
    the id. A plain integer, as from an array or an id image, addresses the first object with that id.
    """

    _scene_token: object
    _handle: int

    def __new__(cls, id: int, handle: int, scene_token: object) -> ObjectId:
        instance = super().__new__(cls, id)
        instance._handle = handle
        instance._scene_token = scene_token
        return instance

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)

    def __copy__(self) -> ObjectId:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> ObjectId:
        return self
