"""Swapping layers into a model, and the graph that they share."""

import copy
import gc
import pickle
import re
import weakref

import pytest
import torch
import torch_geometric.nn as pyg
from torch.testing import assert_close
from torch_geometric import EdgeIndex

from spartile import geometric
from spartile.geometric import _graphs, _sharing
from support import ROOT, edges

NODES = 11
X = torch.linspace(-3, 3, NODES * 6).view(NODES, 6).sin()


@pytest.fixture
def edge_index():
    torch.manual_seed(0)
    return torch.from_numpy(edges(NODES, NODES, 50))


def kinds(model):
    return [type(each).__module__.partition(".")[0] for each in model]


@pytest.mark.parametrize("kind", [pyg.GCN, pyg.GraphSAGE, pyg.GIN, pyg.GAT])
def test_an_optimiser_goes_on_working(kind, edge_index):
    theirs = kind(-1, 8, 2, 3) if kind is pyg.GCN else kind(6, 8, 2, 3)
    theirs(X, edge_index)
    ours = copy.deepcopy(theirs)
    optimisers = [torch.optim.SGD(each.parameters(), 0.1, 0.9) for each in (ours, theirs)]
    for step in range(3):
        if step == 1:
            random_state = torch.get_rng_state()
            assert geometric.accelerate(ours) is ours
            assert torch.equal(torch.get_rng_state(), random_state)
        for model, optimiser in zip((ours, theirs), optimisers, strict=True):
            optimiser.zero_grad()
            model(X, edge_index).sin().mean().backward()
            optimiser.step()
    assert kinds(ours.convs) == ["spartile"] * 2
    assert_close(ours.state_dict(), theirs.state_dict())
    assert_close(pickle.loads(pickle.dumps(ours))(X, edge_index), theirs(X, edge_index))


def test_it_says_what_it_left(edge_index):
    class Mine(pyg.GCNConv):
        pass

    shared, hooked = pyg.GCNConv(6, 6), pyg.GCNConv(6, 6)
    hooked.register_message_forward_hook(lambda *_: None)
    left = {
        "no ChebConv": pyg.ChebConv(6, 6, 2),
        "subclass of GCNConv": Mine(6, 6),
        "hooks": hooked,
        "aggr=LSTMAggregation": pyg.SAGEConv(6, 6, aggr="lstm"),
        "flip edge_index": pyg.GATConv(6, 6, flow="target_to_source"),
        "decomposed_layers=2": pyg.SAGEConv(6, 6, decomposed_layers=2),
    }
    model = torch.nn.ModuleList([*left.values(), shared, shared]).eval()
    with pytest.warns(geometric.LayersLeftWarning, match="0: Spartile has no ChebConv") as caught:
        geometric.accelerate(model)
    reasons = caught[0].message.reasons
    assert list(reasons) == [str(at) for at in range(len(left))]
    assert all(words in reason for words, reason in zip(left, reasons.values(), strict=True))
    assert list(model[:-2]) == list(left.values())
    assert model[-1] is model[-2] and kinds(model[-1:]) == ["spartile"] and not model[-1].training


@pytest.mark.filterwarnings("ignore:There exist node types")
def test_containers_and_lazy_layers(edge_index):
    hetero = pyg.HeteroConv({("a", "to", "b"): pyg.SAGEConv((-1, -1), 4)})
    chain = pyg.Sequential("x, edges", [(pyg.GCNConv(-1, 4), "x, edges -> x"), torch.nn.ReLU()])
    for theirs, inputs in [
        (hetero, ({"a": X, "b": X[:, :2]}, {("a", "to", "b"): edge_index})),
        (chain, (X, edge_index)),
    ]:
        ours = geometric.accelerate(copy.deepcopy(theirs))
        assert not any(isinstance(each, pyg.MessagePassing) for each in ours.modules())
        y = ours(*inputs)
        theirs.load_state_dict(ours.state_dict())
        assert_close(y, theirs(*inputs))


@pytest.mark.parametrize("wrap", [torch.as_tensor, EdgeIndex])
def test_layers_share_one_graph(edge_index, monkeypatch, wrap):
    made = []
    make = _graphs.Sparse
    monkeypatch.setattr(_graphs, "Sparse", lambda *given: made.append(1) or make(*given))
    theirs = [pyg.GCNConv(6, 6), pyg.GATConv(6, 6), pyg.GATv2Conv(6, 6)]
    wrapped = wrap(edge_index)
    for layer in theirs * 2:
        assert_close(geometric.accelerate(layer)(X, wrapped), layer(X, edge_index))
    assert len(made) == 1


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_changes_in_place_are_seen(edge_index, mode):
    theirs = pyg.GCNConv(6, 4)
    ours = geometric.accelerate(theirs)
    with mode():
        edge_index = edge_index.clone()
        for change in (
            lambda: None,
            lambda: edge_index[0, :9].fill_(1),
            lambda: edge_index.numpy()[1, :9].fill(2),
            lambda: edge_index.data[0, 9:].fill_(3),
        ):
            change()
            assert_close(ours(X, edge_index), theirs(X, edge_index))


def test_a_graph_from_inference_mode_can_be_trained_on(edge_index):
    layer = geometric.GATConv(6, 4, edge_dim=1)
    weights = torch.rand(50, requires_grad=True)
    with torch.inference_mode():
        expected = layer(X, edge_index, weights)
    y = layer(X, edge_index, weights)
    assert_close(y, expected)
    assert torch.autograd.grad(y.sum(), weights)[0].any()


def test_graphs_die_with_their_edges():
    gc.collect()
    before = len(_sharing._entries)
    edge_index, edge_type = torch.from_numpy(edges(NODES, NODES, 50)), torch.arange(50) % 2
    geometric.GCNConv(6, 4)(X, edge_index).sum().backward()
    geometric.RGCNConv(6, 4, 2)(X, edge_index, edge_type).sum().backward()
    graph = weakref.ref(geometric.graph_of(edge_index, (NODES, NODES)))
    assert graph() is geometric.graph_of(edge_index, (NODES, NODES))
    del edge_index
    assert graph() is None and len(_sharing._entries) == before


def test_the_manual():
    page = (ROOT / "docs/geometric.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert kinds(names["model"].convs) == ["spartile"] * 2
