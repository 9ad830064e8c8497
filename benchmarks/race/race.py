"""Races the product's `bench` command against llvmpipe at its best, and checks that both drew the same images.

A workload's ratio counts only when its images agree. The exit status is 0 when every workload agrees and the
ratios reach --mean and --worst.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from workloads import WORKLOADS, Workload, model

HERE = Path(__file__).parent
SAME_WORK = ["--environment", "none", "--shadows", "off", "--tonemap", "none", "--background", "black"]
# llvmpipe crashes when it is told to use wider vectors than the processor has.
PEER_WIDTHS = (256, 512) if "avx512f" in Path("/proc/cpuinfo").read_text() else (256,)
PEER_SETTINGS = [(bits, prepass) for bits in PEER_WIDTHS for prepass in (False, True)]
# In 8-bit levels and shares of all pixels. llvmpipe and an NVIDIA driver differ by up to 0.77, and 0.08% far off.
MEAN_ERROR, FAR_OFF, FAR_OFF_SHARE = 1.2, 16, 0.003
DEPTH_TOLERANCE, SENSOR_SHARE = 1e-3, 0.002


def run(command: list[str], env: dict[str, str]) -> list[float]:
    """Runs one side and returns its milliseconds per image, round by round."""
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=False)
    wall_ms = (time.perf_counter() - start) * 1000
    if done.returncode:
        raise RuntimeError(f"{shlex.join(command)} ended with status {done.returncode}: {done.stderr.strip()[-400:]}")
    report = json.loads(done.stdout)
    if sum(report["round_ms"]) > wall_ms:
        raise RuntimeError("the reported rounds add up to more than the process ran")
    return [ms / report["cameras"] for ms in report["round_ms"]]


def relabelled_share(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of pixels that differ under the best one-to-one renaming of ids; 0 stays the background."""
    pairs, counts = np.unique(np.c_[ours.ravel(), theirs.ravel()], axis=0, return_counts=True)
    used_ours, used_theirs, agreed = set(), set(), 0
    for k in np.argsort(-counts):
        a, b = pairs[k]
        if a not in used_ours and b not in used_theirs and (a == 0) == (b == 0):
            used_ours.add(a)
            used_theirs.add(b)
            agreed += counts[k]
    return 1 - agreed / ours.size


def disagreement(ours: Path, theirs: Path) -> str:
    """The first way in which our images differ from the peer's, or an empty string."""
    for expected in sorted(theirs.iterdir()):
        actual = ours / expected.name
        if not actual.exists():
            return f"{expected.name} is missing"
        a, b = (np.load(p) if p.suffix == ".npy" else np.asarray(Image.open(p).convert("RGB"), int) for p in (actual, expected))
        if a.shape != b.shape:
            return f"{expected.name} has shape {a.shape}, not {b.shape}"
        if expected.name.startswith("color"):
            mean, share = abs(a - b).mean(), (abs(a - b).max(-1) > FAR_OFF).mean()
            if mean > MEAN_ERROR or share > FAR_OFF_SHARE:
                return f"{expected.name}: mean error {mean:.2f}, {share:.2%} of pixels far off"
            continue
        share = relabelled_share(a, b) if expected.name.startswith("ids") else 1 - np.isclose(a, b, DEPTH_TOLERANCE, 0).mean()
        if share > SENSOR_SHARE:
            return f"{expected.name}: {share:.2%} of pixels differ"
    return ""


def race(name: str, workload: Workload, args: argparse.Namespace) -> tuple[float, bool]:
    scene, ours, theirs = (args.out / part for part in (f"{name}.glb", f"{name}-product", f"{name}-peer"))
    workload.write(scene, args.seed)
    job = [str(scene), "--size", f"{workload.width}x{workload.height}", "--msaa", str(workload.msaa), "--outputs", workload.outputs]

    def peer(bits: int, prepass: bool, rounds: int, tries: int = 5) -> list[float]:
        command = [sys.executable, str(HERE / "reference.py"), *job, "--rounds", str(rounds), "--save", str(theirs)]
        env = {"LP_NATIVE_VECTOR_WIDTH": str(bits), "LP_NUM_THREADS": str(args.threads)}
        try:
            return run(command + ["--prepass"] * prepass, env)
        except RuntimeError:  # llvmpipe now and then dies, mostly when multisampling
            if tries == 1:
                raise
            return peer(bits, prepass, rounds, tries - 1)

    best = PEER_SETTINGS[0] if args.quick else min(PEER_SETTINGS, key=lambda setting: min(peer(setting[0], setting[1], 2)))
    product = [*shlex.split(args.product or ""), "bench", *job, *SAME_WORK, "--backend", args.backend]
    product += ["--threads", str(args.threads), "--rounds", "5", "--json", "--save", str(ours)]
    peer_times, our_times = [], []
    for _ in range(1 if args.quick else 2):  # alternating, so that a noisy minute hits both sides
        peer_times += peer(*best, 3)
        our_times += run(product, {}) if args.product else []
    peer_ms = statistics.median(peer_times)
    line = f"{name:10} peer {peer_ms:8.2f} ms ({best[0]}-bit{', pre-pass' * best[1]})".ljust(48)
    if not args.product:
        print(line, flush=True)
        return 1, True
    our_ms, fault = statistics.median(our_times), disagreement(ours, theirs)
    print(f"{line} product {our_ms:8.2f} ms  {peer_ms / our_ms:6.2f}x  {fault or 'images agree'}", flush=True)
    return peer_ms / our_ms, not fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}, or a model file (default: all)")
    parser.add_argument("--product", help="the product's command; without it only the peer is timed")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="do not search for the peer's fastest setting")
    parser.add_argument("--mean", type=float, default=0, help="geometric mean ratio to reach")
    parser.add_argument("--worst", type=float, default=0, help="lowest ratio to allow")
    parser.add_argument("--out", type=Path, help="keep scenes and images here")
    args = parser.parse_args()
    chosen = {Path(n).stem: WORKLOADS.get(n) or Workload(model(Path(n), 1.6), 1920, 1080) for n in args.workloads} or WORKLOADS
    with tempfile.TemporaryDirectory() as scratch:
        args.out = args.out or Path(scratch)
        args.out.mkdir(parents=True, exist_ok=True)
        ratios, agreed = zip(*(race(name, workload, args) for name, workload in chosen.items()), strict=True)
    if not args.product:
        return 0
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}x, worst {min(ratios):.2f}x, images agree on {sum(agreed)} of {len(agreed)}")
    return int(not all(agreed) or mean < args.mean or min(ratios) < args.worst)


if __name__ == "__main__":
    sys.exit(main())
