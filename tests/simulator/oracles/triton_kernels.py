"""Writes the PTX of a few Triton kernels into the folder given. It needs no GPU."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def product(a, b, c, m, n, k):
    """c = a @ b, all row-major, with one 64 x 64 tile of c for each block."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        steps = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + steps[None, :], mask=rows < m, other=0)
        right = tl.load(b + steps[:, None] * n + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=rows < m)


@triton.jit
def chain(a, b, c):
    """c = (a @ b) @ b, for a of 128 x 64. The second product's left factor stays in registers."""
    columns = tl.arange(0, 64)[None, :]
    places = tl.arange(0, 128)[:, None] * 64 + columns
    right = tl.load(b + tl.arange(0, 64)[:, None] * 64 + columns)
    first = tl.dot(tl.load(a + places), right)
    tl.store(c + places, tl.dot(first.to(right.dtype), right))


@triton.jit
def softmax(x, y, n):
    """One row of at most 512 for each block."""
    columns = tl.arange(0, 512)
    places = tl.program_id(0) * n + columns
    row = tl.load(x + places, mask=columns < n, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + places, weights / tl.sum(weights), mask=columns < n)


def write(path, kernel, types, architecture=80, warps=4):
    # Triton copies asynchronously only when it knows that everything is aligned.
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)), attrs=aligned)
    options = {"num_warps": warps, "num_stages": 3}
    compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32), options=options)
    path.write_text(f"// dynamic shared bytes: {compiled.metadata.shared}\n{compiled.asm['ptx']}")


def main(folder):
    for name in ("fp16", "bf16", "fp32"):
        types = [f"*{name}", f"*{name}", "*fp32", "i32", "i32", "i32"]
        write(folder / f"triton_product_{name}.ptx", product, types)
        write(folder / f"triton_product_{name}_sm90.ptx", product, types, 90)
    write(folder / "triton_chain_sm90.ptx", chain, ["*fp16", "*fp16", "*fp32"], 90, warps=8)
    write(folder / "triton_softmax.ptx", softmax, ["*fp32", "*fp32", "i32"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
