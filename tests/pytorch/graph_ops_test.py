"""Outputs and gradients of ops on graphs, beside those of PyTorch Geometric's layers."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GATv2Conv, GCNConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

import spartile
from spartile import Sparse, ops
from support import edges

ROWS, EDGES, FEATURES = 23, 120, 6


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[True, False], ids=["planned", "dynamic"])
def reuse(request):
    return request.param


def leaf(*shape):
    return torch.randn(*shape, requires_grad=True)


def assert_same_layer(ours, theirs, inputs):
    weights = torch.randn_like(theirs)
    assert_close(ours, theirs, rtol=1e-4, atol=1e-5)
    gradients = [torch.autograd.grad(each, inputs, weights) for each in (ours, theirs)]
    assert_close(*gradients, rtol=1e-4, atol=2e-5)


def test_gcn(device, reuse):
    edge_index = torch.from_numpy(edges(ROWS, ROWS, EDGES))
    layer, x = GCNConv(FEATURES, 8), leaf(ROWS, FEATURES)
    weights = torch.rand(EDGES, requires_grad=True)
    torch.nn.init.normal_(layer.bias)
    looped, normalised = gcn_norm(edge_index, weights, ROWS)
    ours = ops.gcn(Sparse(looped, (ROWS, ROWS), normalised, reuse=reuse), layer.lin(x), layer.bias)
    theirs = layer(x, edge_index, weights).relu()
    assert_same_layer(ours, theirs, [x, weights, *layer.parameters()])


@pytest.mark.parametrize("columns", [ROWS, 31], ids=["square", "bipartite"])
@pytest.mark.parametrize("reduction", ["mean", "max"])
def test_sage(device, reuse, reduction, columns):
    aggregate = spartile.compile(f"""
        op sage(G: sparse[M, K], X: f32[K, N]) -> (Y: f32[M, N]) {{
          Y[i, n] = {reduction}(k in G[i]: X[k, n])
        }}""")
    edge_index = torch.from_numpy(edges(ROWS, columns, EDGES))
    layer = SAGEConv((FEATURES, 5), 8, aggr=reduction)
    source, target = leaf(columns, FEATURES), leaf(ROWS, 5)
    gathered = aggregate(Sparse(edge_index, (ROWS, columns), reuse=reuse), source)
    ours = layer.lin_l(gathered) + layer.lin_r(target)
    theirs = layer((source, target), edge_index)
    assert_same_layer(ours, theirs, [source, target, *layer.parameters()])


@pytest.mark.parametrize("columns", [ROWS, 31], ids=["square", "bipartite"])
def test_gatv2(device, reuse, columns):
    edge_index = torch.from_numpy(edges(ROWS, columns, EDGES))
    layer = GATv2Conv((FEATURES, 5), 4, heads=2, edge_dim=3, add_self_loops=False)
    source, target, edge = leaf(columns, FEATURES), leaf(ROWS, 5), leaf(EDGES, 3)
    heads = ops.gatv2(
        Sparse(edge_index, (ROWS, columns), reuse=reuse),
        layer.lin_r(target).view(-1, 2, 4),
        layer.lin_l(source).view(-1, 2, 4),
        layer.lin_edge(edge).view(-1, 2, 4),
        layer.att[0],
        dropout=0,
        seed=0,
    )
    theirs = layer((source, target), edge_index, edge)
    inputs = [source, target, edge, *layer.parameters()]
    assert_same_layer(heads.flatten(1) + layer.bias, theirs, inputs)
