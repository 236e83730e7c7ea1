"""What no counter shows of the default kernels: local memory, occupancy and waits."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from listing import count, cubin_of, disassemble, loops_of, most_in_flight

COMMAND = os.environ["SPARTILE_COMMAND"]
TEMPLATES = Path(__file__).parents[2] / "templates"
SHORT, MEDIUM, LONG = "gen:uniform:300:2", "gen:uniform:300:12", "gen:uniform:300:40"
VECTOR = "LDG.E.128"

# The words of a case, then for each launch the least resident warps on sm_90, a kind of load, and
# how many of those one loop must have in flight.
ROWS = [
    (f"spmm A={SHORT} T=f32 N=128", [(28, VECTOR, 8)]),
    (f"spmm A={MEDIUM} T=f32 N=128", [(40, VECTOR, 4)]),
    (f"spmm A={MEDIUM} T=f16 N=128", [(36, VECTOR, 4)]),
    (f"spmm A={LONG} T=f32 N=32", [(32, VECTOR, 8)]),
    (f"spmm A={MEDIUM} T=f32 N=1", [(48, "LDG", 6)]),
    (f"spmm A={LONG} T=f64 N=1", [(32, "LDG", 12)]),
    (f"sddmm S={MEDIUM} T=f32 D=64", [(32, VECTOR, 8)]),
    (f"attention G={MEDIUM} T=f16 H=2 D=64", [(24, VECTOR, 8)]),
    (f"GRADIENT G={MEDIUM} T=f32 H=2 D=64", [(24, VECTOR, 8), (20, VECTOR, 8), (16, VECTOR, 8)]),
]

# For each launch the least resident warps, and the copies that the loop of its mma starts.
TILES = [
    (f"spmm A={LONG} T=f16 N=128 --bind-inputs --set tile=8x16 --set slice=64", [(28, 6)]),
    (f"spmm A={LONG} T=f16 N=128 --bind-inputs --set tile=16x16 --set slice=128", [(16, 10)]),
    (f"spmm A={LONG} T=f32 N=128 --bind-inputs --set tile=8x16", [(24, 10)]),
    (f"spmm A={LONG} T=f32 N=128 --bind-inputs --set tile=16x16", [(16, 11)]),
    (f"sddmm S={LONG} T=f16 D=128", [(20, 16)]),
    (f"attention G={LONG} T=f16 H=2 D=64", [(16, 10)]),
    ("GRADIENT G=gen:fem:6 T=f16 H=8 D=64", [(20, 10), (16, 10), (12, 13)]),
]


def spartile(folder, *words, **variables):
    environment = os.environ | {"SPARTILE_CACHE_DIR": str(folder / "cache")} | variables
    return subprocess.run([COMMAND, *words], env=environment, capture_output=True, text=True)


def launches_of(folder, case, architecture):
    """Each launch's resident warps and machine code, with no local memory in any kernel."""
    gradient = folder / "gradient.spt"
    gradient.write_text(spartile(folder, "emit", "attention", "--grad").stdout)
    words = [str(gradient) if word == "GRADIENT" else word for word in case.split()]
    done = spartile(folder, "run", *words, "--json", "--device", "sim", "--arch", architecture)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert [kernel["stack_bytes"] for kernel in report["kernels"]] == [0] * len(report["kernels"])

    cubins = [cubin_of(entry) for entry in (folder / "cache").rglob("*.kernel")]
    codes = [disassemble(cubin, folder) for name, cubin in cubins if not name.endswith("_pack")]
    # Kernels of one template have one name, and each of a gradient's is longer than the last.
    codes.sort(key=lambda code: count(code, "HMMA") + count(code, "FFMA"))
    warps = [launch["counters"]["resident_warps"] for launch in report["launches"]]
    return list(zip(warps, codes, strict=True))


@pytest.mark.parametrize("architecture", ["sm_80", "sm_89", "sm_90"])
@pytest.mark.parametrize(("case", "expected"), ROWS)
def test_rows_batch_their_gathers(tmp_path, case, expected, architecture):
    launches = launches_of(tmp_path, case + " --set path=rows", architecture)
    for (warps, code), (least_warps, load, in_flight) in zip(launches, expected, strict=True):
        assert architecture != "sm_90" or warps >= least_warps
        gathering = [loop for loop in loops_of(code) if count(loop, "FFMA") + count(loop, "DFMA")]
        assert max(most_in_flight(loop, load) for loop in gathering) >= in_flight


@pytest.mark.parametrize("architecture", ["sm_80", "sm_89", "sm_90"])
@pytest.mark.parametrize(("case", "expected"), TILES)
def test_tiles_copy_while_they_multiply(tmp_path, case, expected, architecture):
    asked = "" if case.startswith("GRADIENT") else " --set path=tiles"
    launches = launches_of(tmp_path, case + asked, architecture)
    for (warps, code), (least_warps, copies) in zip(launches, expected, strict=True):
        assert architecture != "sm_90" or warps >= least_warps
        ring = max((loop for loop in loops_of(code) if count(loop, "HMMA")), key=len)
        assert count(ring, "LDGSTS") == copies


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("layer", ["C=16 F=16", "C=32 F=32", "C=64 F=64", "T=f32 C=16 F=16"])
def test_a_convolution_branches_round_the_groups_that_it_skips(tmp_path, layer, architecture):
    words = (
        f"emit submanifold_conv P=gen:lidar:2000 {layer} --ptx --device sim --arch {architecture}"
    )
    assert spartile(tmp_path, *words.split()).returncode == 0
    cubins = [cubin_of(entry) for entry in (tmp_path / "cache").rglob("*.kernel")]
    (code,) = [disassemble(cubin, tmp_path) for name, cubin in cubins if name.endswith("_gemm")]
    products = [instruction for instruction in code if instruction.opcode.startswith("HMMA")]
    assert products
    assert not any(product.is_predicated for product in products)


@pytest.mark.parametrize(("architecture", "overlaps"), [("sm_80", False), ("sm_90", True)])
def test_a_launch_overlaps_the_one_before_it_on_sm_90(tmp_path, architecture, overlaps):
    """Shown by a kernel that does not wait, which the simulator then refuses."""
    header = shutil.copytree(TEMPLATES, tmp_path / "templates") / "common/kernel.cuh"
    header.write_text(header.read_text().replace("griddepcontrol.wait;", ""))
    words = f"run spmm A={SHORT} N=4 --device sim --arch {architecture}".split()
    done = spartile(tmp_path, *words, SPARTILE_TEMPLATES=str(tmp_path / "templates"))
    assert ("before griddepcontrol.wait" in done.stderr) == overlaps
    assert (done.returncode != 0) == overlaps


@pytest.mark.parametrize(("side", "prefetching"), [(96, 0), (256, 1), (320, 2)])
def test_a_pass_with_few_resident_blocks_fetches_ahead(tmp_path, side, prefetching):
    words = f"emit fft3 X={side} Y={side} Z={side} --ptx --device sim --arch sm_90"
    assert spartile(tmp_path, *words.split()).returncode == 0
    cubins = [cubin_of(entry)[1] for entry in (tmp_path / "cache").rglob("*.kernel")]
    passes = [[each.opcode for each in disassemble(cubin, tmp_path)] for cubin in cubins]
    assert len(passes) == 2
    assert not any(opcode.startswith(("LDL", "STL")) for code in passes for opcode in code)
    assert sum(any(".PF" in opcode for opcode in code) for code in passes) == prefetching
