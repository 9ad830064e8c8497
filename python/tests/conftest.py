import signal

import numpy as np
import pytest
import trimesh

import rastrum


@pytest.fixture
def square():
    return np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float), np.array([[0, 1, 2], [0, 2, 3]])


@pytest.fixture
def front():
    return rastrum.Camera.look_at((0, 0, 5), (0, 0, 0), size=(33, 33))


@pytest.fixture
def models(tmp_path):
    """Six boxes of different sizes, off the origin."""
    folder = tmp_path / "models"
    folder.mkdir()
    for k in range(6):
        box = trimesh.creation.box((0.3 + k / 10, 0.2, 0.1)).apply_translation((1, 2, 3))
        box.export(folder / f"box{k}.{('obj', 'glb', 'ply')[k % 3]}")
    return folder


@pytest.fixture(autouse=True, scope="session")
def install_interrupt_handler():
    """A shell's background job inherits an ignored SIGINT, and Python then installs no handler for it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
