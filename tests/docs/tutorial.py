"""Follows the tutorial in an empty folder, with the `spartile` and `python` that are on the path.

A block whose first line names a file is saved, `sh` blocks are run, and each line of a `text` block
must be among their output, but for its numbers.
"""

import gzip
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def stand_in_for_download(path):
    draw = random.Random(1)
    edges = {(int(900 * draw.random() ** 3), draw.randrange(900)) for _ in range(9000)}
    lines = ["# Directed graph", "# FromNodeId\tToNodeId", *(f"{a}\t{b}" for a, b in sorted(edges))]
    path.write_bytes(gzip.compress("\r\n".join(lines).encode()))


def without_numbers(line):
    return " ".join(re.sub(r"\d[\d.,]*", "0", line).split())


def follow(folder):
    # The page shows the simulator, whatever this machine has.
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "SPARTILE_CACHE_DIR": f"{folder}/cache"}
    printed, checked = [], 0
    for language, block in FENCE.findall(PAGE.read_text(encoding="utf-8")):
        if name := re.match(r"(?:#|//) (\w+\.\w+)\n", block):
            (folder / name[1]).write_text(block, encoding="utf-8")
        elif language == "sh":
            printed = []
            for line in block.splitlines():
                print("$", line, flush=True)
                if line.startswith("curl "):
                    stand_in_for_download(folder / line.rpartition("/")[2])
                    continue
                output = subprocess.check_output(line, shell=True, cwd=folder, env=environment)
                printed += map(without_numbers, output.decode().splitlines())
        elif language == "text":
            for line in block.splitlines():
                assert without_numbers(line) in printed, f"{line!r} is not in {printed}"
            checked += 1
    assert checked >= 6


with tempfile.TemporaryDirectory() as scratch:
    follow(Path(scratch))
