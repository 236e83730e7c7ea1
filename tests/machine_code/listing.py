"""Reads a cached kernel's machine code, through NVIDIA's nvdisasm."""

import json
import re
import struct
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

NVDISASM = next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/nvdisasm"))
NO_SCOREBOARD = 7


@dataclass
class Instruction:
    opcode: str
    is_predicated: bool
    target: str | None  # The label that it branches to.
    label: str | None
    sets: int  # The scoreboard that is busy until its result arrives.
    awaits: set[int]


def cubin_of(entry):
    """See docs/formats.md."""
    data = entry.read_bytes()
    header = struct.Struct("<16sIIQ")
    index_end = header.size + header.unpack_from(data)[2]
    index = json.loads(data[header.size : index_end])
    offset, length = index["cubin"]
    return index["name"], data[index_end + offset :][:length]


def disassemble(cubin, folder):
    path = folder / "kernel.cubin"
    path.write_bytes(cubin)
    text = subprocess.check_output(
        [NVDISASM, "--print-code", "--print-instruction-encoding", path], text=True
    )
    # An instruction has 128 bits on two lines, and its scheduling fields are among the upper 64.
    pattern = (
        r"(?:(\.L_\w+):\s+)?/\*[0-9a-f]+\*/\s+(@\S+ +)?(\S+)([^;]*);[^\n]*"
        r"\s+/\* (0x[0-9a-f]+) \*/"
    )
    code = []
    for label, predicate, opcode, operands, upper in re.findall(pattern, text):
        bits = int(upper, 16)
        target = re.search(r"\.L_\w+", operands) if opcode.startswith("BRA") else None
        awaits = {board for board in range(6) if bits >> (52 + board) & 1}
        code.append(
            Instruction(
                opcode, bool(predicate), target and target[0], label or None, bits >> 46 & 7, awaits
            )
        )
    return code


def loops_of(code):
    starts = {instruction.label: at for at, instruction in enumerate(code)}
    for end, instruction in enumerate(code):
        if instruction.target and starts[instruction.target] < end:
            yield code[starts[instruction.target] : end + 1]


def count(code, prefix):
    return sum(instruction.opcode.startswith(prefix) for instruction in code)


def most_in_flight(code, prefix):
    """The most loads of that kind that are issued and not yet waited for."""
    pending, most = [], 0
    for instruction in code:
        pending = [board for board in pending if board not in instruction.awaits]
        if instruction.opcode.startswith(prefix) and instruction.sets != NO_SCOREBOARD:
            pending.append(instruction.sets)
            most = max(most, len(pending))
    return most
