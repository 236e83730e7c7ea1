"""The sections that time each family beside its peer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from statistics import geometric_mean

from sections.fft import fft_gpu_cases, fft_plot, fft_tables
from sections.tables import Cases, Inputs, Record, Section, bars, name_of, path_of, table
from sections.traversal import relax_gpu_cases, relax_plot, relax_table

L2_BYTES = 50e6
BEYOND_L2 = ["gen:fem:48", "gen:powerlaw:500000", "gen:uniform:400000"]
HEADLINE = [
    ("spmm", "f16", "128"), ("spmm", "f32", "128"), ("sddmm", "f16", "128"),
    ("sddmm", "f32", "128"), ("attention", "f16", "4x32"),
]  # fmt: skip
OTHERS = [
    ("triangular_solve", "f64", "1"), ("spgemm", "f64", "1"),
    ("spmm", "f16", "32"), ("spmm", "f32", "32"), ("spmm", "f32", "1"), ("spmm", "f64", "1"),
    ("spmm", "f16", "512"), ("sddmm", "f16", "32"), ("attention", "f16", "1x128"),
    ("attention", "f32", "4x32"),
]  # fmt: skip


def matrix_cases(inputs: Inputs) -> Iterator[list[str]]:
    pairs = zip_longest(inputs.matrices, BEYOND_L2)
    mixed = [matrix for pair in pairs for matrix in pair if matrix]
    for shapes, matrices in [(HEADLINE, mixed), (OTHERS, inputs.matrices)]:
        for matrix in matrices:
            for op, element, width in shapes:
                yield [op, matrix, element, width]


def convolution_cases(inputs: Inputs) -> Iterator[list[str]]:
    for channels in ["128", "64", "32", "256"]:
        for cloud in inputs.clouds:
            yield [cloud, "f16", channels]


def rivals(records: list[Record]) -> tuple[Record, Record] | None:
    """The planner's own choice and the fastest peer, if both were timed."""
    timed = [record for record in records if "us" in record]
    peers = [record for record in timed if record["library"] != "spartile"]
    chosen = next((r for r in timed if r not in peers and r["variant"] == "auto"), None)
    return (chosen, min(peers, key=lambda record: record["us"])) if chosen and peers else None


def on_warpgroups(records: list[Record], key: str, peer: Record) -> float | str:
    """The speed-up of the best of those schedules, if any was timed."""
    times = [record[key] for record in records if "warpgroup" in record.get("variant", "")]
    return peer["us"] / min(times) if times else ""


def speedup_plot(cases: Cases) -> str:
    pairs = {" ".join(map(name_of, case)): rivals(records) for case, records in cases.items()}
    return bars(
        "Speed-up over the peer",
        [(label, pair[1]["us"] / pair[0]["us"]) for label, pair in pairs.items() if pair],
    )


def timing_tables(cases: Cases) -> str:
    rows: list[Sequence[object]] = []
    groups: dict[tuple[str, ...], list[tuple[float, float]]] = defaultdict(list)
    machine = ""
    libraries: set[str] = set()
    for (op, matrix, element, width, *_), records in cases.items():
        if not (pair := rivals(records)):
            continue
        chosen, peer = pair
        facts = records[0]
        ours = [record for record in records if record.get("library") == "spartile"]
        best = min(ours, key=lambda record: record["bound_us"])
        machine = f"{facts['gpu']}, driver {facts['driver']}, NVRTC {facts['nvrtc']}"
        libraries.add(peer["library"])
        speedups = peer["us"] / chosen["us"], peer["us"] / chosen["bound_us"]
        saved_us = peer["us"] - chosen["bound_us"]
        rows.append([
            op, name_of(matrix), element, width, peer["variant"], float(peer["us"]),
            path_of(chosen), *speedups,
            f"{facts['floor_us'] / chosen['bound_us']:.0%}", float(chosen["plan_ms"]),
            math.ceil(1e3 * chosen["plan_ms"] / saved_us) if saved_us > 0 else "never",
            path_of(best), peer["us"] / best["bound_us"],
            on_warpgroups(ours, "bound_us", peer),
        ])  # fmt: skip
        size = "beyond L2" if facts["bytes"] > L2_BYTES else "within L2"
        groups[op, size, element, width].append(speedups)

    def summary(key: tuple[str, ...]) -> Sequence[object]:
        new, bound = zip(*groups[key], strict=True)
        return [*key, len(new), geometric_mean(new), min(new), geometric_mean(bound), min(bound)]

    return table(
        f"Beside the peer's best algorithm ({', '.join([machine, *sorted(libraries)])})",
        "Op | Matrix | Type | Width | Peer | Peer µs | Chosen | Speed-up, new values "
        "| Bound values | Share of floor | Plan ms | Runs to repay | Best path | Its speed-up "
        "| On warpgroups",
        rows,
    ) + table(
        "Speed-up over the peer",
        "Op | Inputs | Type | Width | Cases | New values, geomean | Worst | Bound, geomean | Worst",
        map(summary, sorted(groups)),
    )


def convolution_table(cases: Cases) -> str:
    rows: list[Sequence[object]] = []
    for (cloud, element, channels, *_), records in cases.items():
        baseline = next((record for record in records if record.get("is_baseline")), None)
        if baseline and (pair := rivals(records)):
            ours, peer = pair
            rows.append([
                name_of(cloud), element, channels, float(ours["us"]), baseline["us"] / ours["us"],
                peer["us"] / ours["us"], float(ours["map_us"]), float(baseline["map_us"]),
                on_warpgroups(records, "us", peer),
            ])  # fmt: skip
    return table(
        "A submanifold layer",
        "Voxels | Type | Channels | µs | Over a mask sort | Over gather, cuBLAS, scatter "
        "| Map µs | Mask sort's map µs | Warpgroups over cuBLAS",
        rows,
    )


def tuning_cases(inputs: Inputs) -> Iterator[list[str]]:
    for matrix in ["gen:fem:32", "gen:powerlaw:200000", *inputs.matrices]:
        yield ["spmm", f"A={matrix}", "T=f16", "N=128"]
    yield ["sddmm", "S=gen:fem:32", "T=f16", "D=128"]
    yield ["attention", "G=gen:powerlaw:200000", "H=4", "D=32"]
    yield ["submanifold_conv", f"P={inputs.clouds[0]}", "C=64", "F=64"]
    yield ["fft3", "X=256", "Y=256", "Z=256"]
    yield ["shortest_paths", "G=gen:road:500", "source=0"]


def tuning_table(cases: Cases) -> str:
    return table(
        "Tuning one op, with no kernel cached",
        "Op | Seconds | Tried | Model's µs | Winner's µs | Gain | Winner",
        (
            [
                " ".join(map(name_of, case)), record["seconds"], record["tried"],
                record["default_cost"], record["cost"], record["speedup"], record["schedule"],
            ]
            for case, (record,) in cases.items()
        ),
    )  # fmt: skip


GPU_SECTIONS = [
    Section(
        "time",
        matrix_cases,
        timing_tables,
        plot=speedup_plot,
        needs_gpu=True,
        prepares_in_parallel=True,
    ),
    Section(
        "conv",
        convolution_cases,
        convolution_table,
        plot=speedup_plot,
        needs_gpu=True,
        prepares_in_parallel=True,
    ),
    Section(
        "fft", fft_gpu_cases, fft_tables, plot=fft_plot, needs_gpu=True, prepares_in_parallel=True
    ),
    Section(
        "relax",
        relax_gpu_cases,
        relax_table,
        plot=relax_plot,
        needs_gpu=True,
        prepares_in_parallel=True,
    ),
    Section("tuning", tuning_cases, tuning_table, needs_gpu=True, program="cases/tuning.py"),
]
