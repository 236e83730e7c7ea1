#!/usr/bin/env python3
"""Times a training step of whole models, before and after `geometric.accelerate`.

It prints a JSON line for each model, on one graph and with a new graph in each step. A peak is the
most memory that a step holds beyond what it started with. On the simulator it only compares the
gradients.
"""

import argparse
import copy
import ctypes
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch_geometric.nn as pyg
from torch import Tensor

import spartile
from from_python import median_seconds
from spartile import geometric

WIDTH, HEADS, RELATIONS, EDGE_WIDTH = 64, 4, 8, 8
LAYERS: dict[str, Callable[[], torch.nn.Module]] = {
    "gcn": lambda: pyg.GCNConv(WIDTH, WIDTH),
    "sage": lambda: pyg.SAGEConv(WIDTH, WIDTH),
    "sage_max": lambda: pyg.SAGEConv(WIDTH, WIDTH, "max"),
    "gin": lambda: pyg.GINConv(torch.nn.Linear(WIDTH, WIDTH)),
    "gine": lambda: pyg.GINEConv(torch.nn.Linear(WIDTH, WIDTH), edge_dim=EDGE_WIDTH),
    "gat": lambda: pyg.GATConv(WIDTH, WIDTH // HEADS, HEADS),
    "gatv2": lambda: pyg.GATv2Conv(WIDTH, WIDTH // HEADS, HEADS),
    "transformer": lambda: pyg.TransformerConv(WIDTH, WIDTH // HEADS, HEADS),
    "rgcn": lambda: pyg.RGCNConv(WIDTH, WIDTH, RELATIONS),
}
PROMOTION_CALLS = 64
"""A pattern on a GPU is planned once a call has run this often."""


def gradients(layers: torch.nn.ModuleList, x: Tensor, graph: list[Tensor]) -> Tensor:
    layers.zero_grad()
    for layer in layers:
        x = layer(x, *graph).relu()
    x.square().mean().backward()  # type: ignore[no-untyped-call]
    return torch.cat([each.grad.flatten() for each in layers.parameters() if each.grad is not None])


def training_step(
    layers: torch.nn.ModuleList, x: Tensor, graph: list[Tensor], is_new: bool
) -> Callable[[], None]:
    optimiser = torch.optim.Adam(layers.parameters(), lr=1e-4)

    def step() -> None:
        # A copy is a graph that no layer has seen.
        gradients(layers, x, [graph[0].clone(), *graph[1:]] if is_new else graph)
        optimiser.step()

    return step


def resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def peak_bytes(step: Callable[[], None], place: str) -> int:
    """On a GPU that of PyTorch's allocator, which has workspaces but not plans' own arrays."""
    if place == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return torch.cuda.max_memory_allocated() - before
    ctypes.CDLL(None).malloc_trim(0)  # Or the step would reuse freed pages, unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the process's high-water mark.
    before = resident_bytes("VmRSS")
    step()
    return resident_bytes("VmHWM") - before


def measure(steps: dict[str, Callable[[], Any]], place: str, samples: int) -> dict[str, float]:
    for _ in range(PROMOTION_CALLS if place == "cuda" else 0):
        steps["spartile"]()
    seconds = median_seconds(steps, 1, torch.get_device_module(place).synchronize, samples)
    times = {f"{name}_ms": round(1e3 * each, 2) for name, each in seconds.items()}
    return times | {
        f"{name}_peak_mb": round(peak_bytes(step, place) / 1e6, 1) for name, step in steps.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"some of {', '.join(LAYERS)}, or else all")
    parser.add_argument("--device", choices=["cuda", "cpu", "sim"], default="cuda")
    parser.add_argument("--nodes", type=int, help="100,000 on a GPU, and 10,000 on the host")
    parser.add_argument("--degree", type=int, default=16, help="edges for each node")
    parser.add_argument("--samples", type=int, default=5, help="steps to take the median of")
    parser.add_argument("--small", action="store_true", help="the first model, on 50 nodes")
    options = parser.parse_args()
    if unknown := set(options.models) - LAYERS.keys():
        parser.error(f"there is no model '{unknown.pop()}'")
    place = "cuda" if options.device == "cuda" else "cpu"
    spartile.configure(device=options.device)
    torch.manual_seed(0)
    nodes = 50 if options.small else options.nodes or (100_000 if place == "cuda" else 10_000)
    edges = nodes * options.degree
    x = torch.randn(nodes, WIDTH, device=place)
    # Squaring gives a few nodes many edges, as in real graphs.
    edge_index = (nodes * torch.rand(2, edges, device=place).square()).long()
    on_edges = {
        "gine": [torch.randn(edges, EDGE_WIDTH, device=place)],
        "rgcn": [torch.randint(RELATIONS, (edges,), device=place)],
    }

    agree = True
    for name in (options.models or list(LAYERS))[: 1 if options.small else None]:
        theirs = torch.nn.ModuleList(LAYERS[name]() for _ in range(2)).to(place)
        models = {"spartile": geometric.accelerate(copy.deepcopy(theirs)), "pyg": theirs}
        graph = [edge_index, *on_edges.get(name, [])]
        found, expected = (gradients(each, x, graph) for each in models.values())
        difference = float((found - expected).norm() / expected.norm())
        agree &= difference < 1e-3
        case = {"model": name, "nodes": nodes, "edges": edges, "difference": difference}
        for label, is_new in ("one", False), ("new", True):
            steps = {key: training_step(each, x, graph, is_new) for key, each in models.items()}
            figures = {} if options.device == "sim" else measure(steps, place, options.samples)
            print(json.dumps(case | {"graph": label} | figures), flush=True)
    return not agree


if __name__ == "__main__":
    raise SystemExit(main())
