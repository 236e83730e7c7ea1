#!/usr/bin/env python3
"""Counts the work of each op in models.spt, and of its gradient, beside the least that it needs.

Both are turned into an H100 multiprocessor's cycles, by whichever of its issue slots, its path to
L2 and its tensor cores is busiest. Nothing is timed, and launches cost nothing.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from least_work import DEGREE, EXPERTS, EXTENTS, LEAST, V

SPEC = Path(__file__).with_name("models.spt")
MOST = 3  # Times the least work, past which an op has fallen off a cliff.


def cycles(instructions: float, moved: float, flops: float) -> dict[str, float]:
    return {"issue": instructions / 4, "bytes": moved / 32, "tensor cores": flops / 2580}


def write_routes(path: Path) -> None:
    draw = random.Random(0)
    routes = [f"{t + 1} {e + 1} 0.5" for t in range(V) for e in draw.sample(range(EXPERTS), 2)]
    header = ["%%MatrixMarket matrix coordinate real general", f"{V} {EXPERTS} {len(routes)}"]
    path.write_text("\n".join(header + routes) + "\n")


def bindings_of(name: str, folder: Path) -> list[str]:
    signature = re.split(r"\) \{", SPEC.read_text().split(f"op {name}<")[1])[0]
    names = set(re.findall(r"\w+", " ".join(re.findall(r"\[.*?\]", signature))))
    words = [f"{extent}={value}" for extent, value in EXTENTS.items() if extent in names]
    if "A: sparse" in signature:
        words.append(f"A=gen:uniform:{V}:{DEGREE}")
    if "R: sparse" in signature:
        words.append(f"R={folder / 'routes.mtx'}")
    return words + ["seed=1"] * ("seed:" in signature)


def count(
    options: argparse.Namespace, name: str, is_gradient: bool, folder: Path
) -> dict[str, Any]:
    spec = [str(SPEC), "--op", name]
    if is_gradient:
        derived = folder / f"{name}.spt"
        derived.write_bytes(subprocess.check_output([options.program, "emit", *spec, "--grad"]))
        spec = [str(derived)]
    verb = "plan" if options.foreseen else "run"
    words = [verb, *spec, *bindings_of(name, folder), "--device", "sim", "--json"]
    report = json.loads(subprocess.check_output([options.program, *words]))
    counters, least = Counter(report.get("counters")), LEAST[name]
    for step in report["steps"] if options.foreseen else []:
        for launch in step["foreseen"]:
            counters.update(launch)
    done = cycles(
        counters["warp_instructions"],
        counters["block_load_bytes"] + counters["global_store_bytes"],
        counters["mma_flops"] + counters["tf32_flops"],
    )
    floor = max(cycles(least.operations / 32, least.bytes, 2 * least.products).values())
    busiest = max(done, key=done.__getitem__)
    ratio = done[busiest] / floor / (least.passes if is_gradient else 1)
    return {"ratio": ratio, "busiest": busiest, "launches": counters["launches"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(LEAST))
    parser.add_argument("--program", default="build/bin/spartile")
    parser.add_argument(
        "--foreseen", action="store_true", help="take the planner's word, in seconds"
    )
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder = Path(name)
        write_routes(folder / "routes.mtx")
        cases = [(op, is_gradient) for op in options.ops for is_gradient in (False, True)]
        results = pool.map(lambda case: count(options, case[0], case[1], folder), cases)
        print(f"{'op':<18}" + f"{'÷ least':>9} {'busiest':<13}{'launches':>8}" * 2, "(gradient)")
        for op in options.ops:
            both = next(results), next(results)
            ratios += [each["ratio"] for each in both]
            cells = ("{ratio:9.1f} {busiest:<13}{launches:8}".format(**each) for each in both)
            print(f"{op:<18}" + "".join(cells), flush=True)
    print(f"{sum(ratio > MOST for ratio in ratios)} of {len(ratios)} are over {MOST} times")
    return 0


if __name__ == "__main__":
    sys.exit(main())
