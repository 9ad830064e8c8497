"""Writes the `sensors` scene with any number of cameras: many_cameras.py COUNT FILE.glb"""

import sys
from pathlib import Path

from workloads import Workload, tabletop

Workload(tabletop(int(sys.argv[1])), 128, 128).write(Path(sys.argv[2]), seed=1)
