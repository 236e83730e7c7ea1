"""The task of gcn.py and graph_attention.py: finding the communities of a random graph."""

import argparse
from dataclasses import dataclass

import torch
from torch import Tensor

import spartile

CLASSES = 4
FEATURES = 16


@dataclass
class Task:
    edge_index: Tensor
    features: Tensor
    labels: Tensor
    epochs: int


def task_from_arguments(description: str | None) -> Task:
    """A node's own features say little of its class, but most of its neighbours share that."""
    parser = argparse.ArgumentParser(description=description)
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "sim", "cuda"], default=default)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--epochs", type=int, default=60)
    arguments = parser.parse_args()
    spartile.configure(device=arguments.device)

    torch.manual_seed(0)
    nodes = torch.arange(arguments.nodes)
    labels = nodes % CLASSES
    features = torch.eye(CLASSES, FEATURES)[labels] + torch.randn(len(nodes), FEATURES)
    pairs = torch.randint(len(nodes), (2, 16 * len(nodes)))
    is_edge = (labels[pairs[0]] == labels[pairs[1]]) | (torch.rand(pairs.shape[1]) < 0.05)
    edges = pairs[:, is_edge]
    edge_index = torch.cat([edges, edges.flip(0), nodes.expand(2, -1)], dim=1)
    place = "cuda" if arguments.device == "cuda" else "cpu"
    return Task(edge_index.to(place), features.to(place), labels.to(place), arguments.epochs)


def train(model: torch.nn.Module, graph: spartile.Sparse, task: Task) -> None:
    """Learns from the first half of the nodes, and is tested on the rest."""
    half = len(task.labels) // 2
    optimizer = torch.optim.Adam(model.to(task.features.device).parameters(), lr=0.02)
    for epoch in range(task.epochs):
        scores = model(graph, task.features)
        loss = torch.nn.functional.cross_entropy(scores[:half], task.labels[:half])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        if epoch % 10 == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")
    with torch.no_grad():
        is_right = model.eval()(graph, task.features).argmax(dim=1) == task.labels
    print(f"test accuracy {is_right[half:].float().mean():.3f}")
