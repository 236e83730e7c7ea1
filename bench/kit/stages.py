"""What each stage of the kit runs. The working folder is the kit's."""

import importlib.util
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from runner import Command, Runner

PYTHON = [sys.executable, "-u"]
REHEARSED_CASES = """\
time spmm gen:fem:3 f16 64
time sddmm gen:fem:3 f32 16 auto
time attention gen:fem:2 f16 2x16 auto
time spgemm gen:fem:2 f64 1
time triangular_solve gen:fem:2 f32 1
conv gen:lidar:100 f16 64
fft filter 8x6x10 f32
fft fft 2:12x16 f64 auto
relax shortest_paths gen:road:8 0
tuning fft3 X=1 Y=1 Z=8
"""


@dataclass(frozen=True)
class Context:
    """What a stage is given: the runner, its deadline and the command line."""

    runner: Runner
    deadline: float
    words: list[str]
    is_rehearsal: bool
    """With no GPU. Tests run on the simulator, and what is timed runs on small inputs, on a
    stand-in for the driver whose times mean nothing."""
    most_cases: int | None
    """How many cases of each test program to run, or None for all."""

    @property
    def device(self) -> str:
        return "sim" if self.is_rehearsal else "cuda"

    def run_alone(self, name: str, command: list[str], last_seconds: float = 0) -> None:
        """With `last_seconds`, the command is told to stop that long before the deadline."""
        environment = {}
        if self.is_rehearsal:
            folder = Path("stand-in").resolve()
            environment = {
                "LD_LIBRARY_PATH": str(folder),
                "SPARTILE_NVRTC": str(folder / "libcuda.so.1"),
                "SPARTILE_CACHE_DIR": str(self.runner.folder.parent / "cache"),
            }
        if last_seconds:
            command = [*command, f"--seconds={self.deadline - time.monotonic() - last_seconds}"]
        self.runner.run([Command(name, command, environment, 3600, is_shown=True)], self.deadline)


def inputs(pattern: str) -> list[str]:
    """In the order that the kit was given them."""
    return [f"inputs/{name}" for name in lines_of("inputs/order.txt") if Path(name).match(pattern)]


def lines_of(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").splitlines()


def tests(context: Context) -> None:
    def cases(listing: str, *command: str, driver: bool = False) -> list[Command]:
        # These programs link the simulator. Preloading NVIDIA's driver runs them on the GPU.
        environment = {"LD_PRELOAD": "libcuda.so.1"} if driver and not context.is_rehearsal else {}
        label = " ".join([*command[2:3], listing])
        return [
            Command(f"{label}: {name}", [*command, name.replace(",", "\\,")], environment)
            for name in lines_of(f"cases/{listing}")[: context.most_cases]
        ]

    def sanitized(tool: str) -> list[Command]:
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
        if context.is_rehearsal:  # The simulator's own checks stand in.
            command = ["env", "-u", tool]
        return [
            *cases("sanitize", *command, "bin/kernels_test"),
            *cases("sanitize_conv", *command, "bin/conv_test"),
        ]

    doctor = ["bin/spartile", "doctor", "--device", context.device]
    doctor += [] if context.most_cases else ["--self-test"]
    first = [
        Command("doctor", doctor, seconds=300, is_shown=True),
        *cases("oracles", "bin/oracles_test", driver=True),
        *cases("simulator", "bin/simulator_test", driver=True),
    ]
    # Interleaved, so that each list has results if time runs out.
    lists = [
        cases("kernels", "bin/kernels_test"),
        cases("conv", "bin/conv_test"),
        sanitized("memcheck"),
        sanitized("racecheck"),
    ]
    interleaved = [case for row in zip_longest(*lists) for case in row if case]
    context.runner.run(
        first + interleaved + cases("candidates", "bin/candidates_test"), context.deadline
    )


def bench(context: Context) -> None:
    folder = context.runner.folder
    command = [*PYTHON, "bench/run.py", "--bin=bin", f"--out={folder}", "--device=cuda"]
    if context.is_rehearsal:
        (folder / "cases.txt").write_text(REHEARSED_CASES)
        command.append(f"--cases={folder / 'cases.txt'}")
    else:
        command += ["--section=gpu", *inputs("*.mtx*"), *inputs("*.npy")]
    context.run_alone("every family beside its peer", command, last_seconds=10)


def python(context: Context) -> None:
    timing_seconds = 130
    files = sorted(Path("tests").glob("py*/*_test.py"), key=lambda file: "cuda" not in file.name)
    if not importlib.util.find_spec("spconv"):
        files = [file for file in files if "spconv" not in file.name]
    commands = [
        Command(str(file), [*PYTHON, "-m", "pytest", "-rs", str(file)], seconds=900)
        for file in files
    ]
    context.runner.run(commands, context.deadline - timing_seconds)
    options = [f"--device={context.device}", *(["--small"] if context.is_rehearsal else [])]
    backbone = [*PYTHON, "bench/python/backbone.py", *options, *inputs("*.npy")[:1]]
    layers = [*PYTHON, "bench/python/layers.py", *options, *inputs("*.mtx*")[:4]]
    # One after the other, since each needs the GPU to itself.
    for timing in (
        Command(
            "a whole backbone", backbone, seconds=900 if context.is_rehearsal else 60, is_shown=True
        ),
        Command("beside torch.sparse and PyG", layers, seconds=3600, is_shown=True),
    ):
        context.runner.run([timing], context.deadline)


def training(context: Context) -> None:
    command = [*PYTHON, "bench/python/training.py", f"--device={context.device}"]
    command += ["--small"] if context.is_rehearsal else []
    timing = Command("training steps beside PyG", command, seconds=3600, is_shown=True)
    context.runner.run([timing], context.deadline)


def counters(context: Context) -> None:
    command = [*PYTHON, "bench/counters.py", "--bin=bin"]
    command.append(f"--out={context.runner.folder / 'counters.tsv'}")
    if context.is_rehearsal:
        command += ["--cloud=gen:lidar:50", "--cube=8", "--schedules=2"]
        command += [] if context.most_cases else ["--matrix=gen:fem:2"]
    else:
        command += [f"--matrix={each}" for each in inputs("*.mtx*") or ["gen:fem:16"]]
        command += [f"--cloud={each}" for each in inputs("*.npy") or ["gen:lidar:30000"]]
        command += ["--cube=96", "--cube=128"]
    context.run_alone("counters beside times", command, last_seconds=5)


def time_one(context: Context) -> None:
    context.run_alone("bench", ["bin/spartile", "bench", *context.words, "--device=cuda"])


def describe_machine(context: Context) -> None:
    if shutil.which("nvidia-smi"):
        context.runner.run([Command("nvidia-smi", ["nvidia-smi"], seconds=20)], context.deadline)


# The most valuable first, with the seconds that each may take. The first four make 25 minutes.
STAGES: dict[str, tuple[Callable[[Context], None], int]] = {
    "tests": (tests, 420),
    "bench": (bench, 510),
    "python": (python, 300),
    "counters": (counters, 270),
    "training": (training, 300),
    "time": (time_one, 510),
}
