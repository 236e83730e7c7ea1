"""Trains a graph convolutional network. Each layer's aggregation, bias and ReLU are one kernel."""

import torch
from torch import Tensor, nn

import spartile
from communities import CLASSES, FEATURES, task_from_arguments, train

aggregate = spartile.compile("""
op aggregate<T>(A: sparse T[M, K], X: T[K, N], bias: f32[N]) -> (Y: T[M, N]) {
  Y[i, n] = relu(sum(k in A[i]: A[i, k] * X[k, n]) + bias[n])
}
""")


class Gcn(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.first = nn.Linear(FEATURES, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(width))
        self.second = nn.Linear(width, CLASSES)

    def forward(self, graph: spartile.Sparse, x: Tensor) -> Tensor:
        hidden = aggregate(graph, self.first(x), self.bias)
        scores: Tensor = spartile.ops.spmm(graph, self.second(hidden))
        return scores


def main() -> None:
    task = task_from_arguments(__doc__)
    nodes = len(task.labels)
    senders, receivers = task.edge_index
    scale = receivers.bincount(minlength=nodes).rsqrt()
    weights = scale[senders] * scale[receivers]
    train(Gcn(), spartile.Sparse(task.edge_index, (nodes, nodes), weights, reuse=True), task)


if __name__ == "__main__":
    main()
