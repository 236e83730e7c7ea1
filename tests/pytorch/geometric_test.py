"""`spartile.geometric`'s layers and pools, beside PyTorch Geometric's."""

import copy

import pytest
import torch
import torch_geometric
from torch.testing import assert_close

from spartile import InputError, geometric
from support import edges, run_python

NODES, TARGETS, EDGES = 11, 7, 50
GENERATOR = torch.Generator().manual_seed(0)


def normal(*shape):
    return torch.randn(shape, generator=GENERATOR, dtype=torch.float64)


X, TARGET, ATTRIBUTES, WEIGHTS = (
    normal(NODES, 6),
    normal(TARGETS, 5),
    normal(EDGES, 3),
    normal(EDGES),
)
TIED = (2 * X).round()
# Both have repeated edges, self loops, and a node that receives nothing.
SQUARE, OBLONG = (torch.from_numpy(edges(rows, NODES, EDGES)) for rows in (NODES, TARGETS))
TYPES = torch.arange(EDGES) % 3
PLAIN, PAIR, WEIGHTED = (X, SQUARE), ((X, TARGET), OBLONG), (X, SQUARE, WEIGHTS.abs())
REVERSED = {"flow": "target_to_source"}
MLP = torch.nn.Sequential(torch.nn.Linear(6, 4), torch.nn.Tanh())


def case(name, arguments, inputs, **options):
    label = " ".join([name, *[f"{key}={value}" for key, value in options.items()]])
    return pytest.param(name, arguments, options, inputs, id=label)


TYPICAL = [
    case("GCNConv", (6, 4), WEIGHTED),
    case("SAGEConv", (6, 4), (TIED, SQUARE), aggr="max"),
    case("GATConv", (6, 4), PLAIN, heads=2),
    case("GATv2Conv", (6, 4), (*PLAIN, ATTRIBUTES), heads=2, edge_dim=3),
    case("GINConv", (MLP,), PLAIN, eps=0.3),
    case("GINEConv", (MLP,), (*PLAIN, ATTRIBUTES), train_eps=True, edge_dim=3),
    case("TransformerConv", (6, 4), (*PLAIN, ATTRIBUTES), heads=2, edge_dim=3, beta=True),
    case("RGCNConv", (6, 4, 3), (*PLAIN, TYPES)),
]
OTHERS = [
    case("GCNConv", (-1, 4), PLAIN, improved=True, bias=False),
    case("GCNConv", (6, 4), WEIGHTED, improved=True, **REVERSED),
    case("GCNConv", (6, 4), PLAIN, add_self_loops=False, aggr="mean"),
    case("GCNConv", (6, 4), WEIGHTED, normalize=False, aggr="max"),
    case("GCNConv", (6, 4), (normal(2, NODES, 6), SQUARE), normalize=False),
    case("SAGEConv", ((6, 5), 4), PAIR, project=True, normalize=True),
    case("SAGEConv", ((-1, -1), 4), PAIR, aggr="mul"),
    case("SAGEConv", (6, 4), ((X, None), OBLONG, (NODES, TARGETS)), root_weight=False),
    case("SAGEConv", (6, 4), (TIED, SQUARE), aggr=["sum", "min", "std", "var"], **REVERSED),
    case("GINConv", (MLP,), ((X, None), OBLONG, (NODES, TARGETS)), aggr="mean"),
    case("GINEConv", (MLP,), (TIED, SQUARE, normal(EDGES, 6).round()), aggr="max"),
    case("GATConv", ((6, 5), 4), (*PAIR, ATTRIBUTES), heads=3, edge_dim=3, residual=True),
    case("GATConv", (6, 4), ((X, None), OBLONG, None, (NODES, TARGETS), True), concat=False),
    case("GATConv", (-1, 4), (*PLAIN, WEIGHTS, None, True), edge_dim=1, fill_value=0.5),
    case("GATConv", (6, 4), (*PLAIN, ATTRIBUTES), add_self_loops=False, negative_slope=0.7),
    case("GATv2Conv", ((6, 5), 4), (*PAIR, None, True), heads=2, concat=False, residual=True),
    case("GATv2Conv", (6, 4), (*PLAIN, ATTRIBUTES), edge_dim=3, fill_value="max", bias=False),
    case("GATv2Conv", (6, 4), (*PLAIN, ATTRIBUTES), edge_dim=3, fill_value=torch.ones(3)),
    case("GATv2Conv", (6, 4), PLAIN, share_weights=True, dropout=1.0),
    case("TransformerConv", ((6, 5), 4), PAIR, heads=2, concat=False),
    case("TransformerConv", (6, 4), (*PLAIN, None, True), dropout=1.0, **REVERSED),
    case("TransformerConv", (6, 4), PLAIN, root_weight=False, beta=True, bias=False),
    case("RGCNConv", ((6, 5), 4, 3), (*PAIR, TYPES), num_bases=2, aggr="sum"),
    case("RGCNConv", (6, 4, 3), (TIED, SQUARE, TYPES), num_blocks=2, aggr="max"),
    case("RGCNConv", (6, 4, 5), (*PLAIN, TYPES), root_weight=False, **REVERSED),
    case("RGCNConv", (NODES, 4, 3), (None, SQUARE, TYPES), num_bases=2),
    case("RGCNConv", (20, 4, 3), (torch.arange(NODES) + 5, SQUARE, TYPES), bias=False),
]


def each_case(cases):
    return pytest.mark.parametrize(("name", "arguments", "options", "inputs"), cases)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def as_leaves(inputs, dtype, leaves):
    if isinstance(inputs, tuple):
        return tuple(as_leaves(each, dtype, leaves) for each in inputs)
    if isinstance(inputs, torch.Tensor) and inputs.is_floating_point():
        leaves.append(inputs.to(dtype, copy=True).requires_grad_())
        return leaves[-1]
    return inputs


def results(function, inputs, dtype=torch.float64):
    """The outputs, and the gradients of the inputs and of any parameters."""
    leaves = []
    outputs = function(*as_leaves(inputs, dtype, leaves))
    used = [outputs[0], outputs[1][1]] if isinstance(outputs, tuple) else [outputs]
    leaves += function.parameters() if isinstance(function, torch.nn.Module) else []
    loss = sum((each + 1).sin().sum() for each in used)
    return outputs, torch.autograd.grad(loss, leaves, materialize_grads=True)


def layers(name, arguments, options, inputs, dtype=torch.float64):
    """Ours and theirs, with the same random parameters."""
    ours, theirs = (
        getattr(module, name)(*copy.deepcopy(arguments), **options).to(dtype)
        for module in (geometric, torch_geometric.nn)
    )
    theirs(*as_leaves(inputs, dtype, []))  # For lazy widths.
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    ours.load_state_dict(theirs.state_dict())
    assert list(dict(ours.named_parameters())) == list(dict(theirs.named_parameters()))
    return ours, theirs


@each_case(TYPICAL + OTHERS)
def test_layers(name, arguments, options, inputs):
    ours, theirs = layers(name, arguments, options, inputs)
    expected = results(theirs, inputs)
    assert_close(results(ours, inputs), expected)
    assert_close(results(geometric.accelerate(theirs), inputs), expected)


@each_case(TYPICAL)
def test_float32_on_each_device(device, name, arguments, options, inputs):
    both = layers(name, arguments, options, inputs, torch.float32)
    assert_close(*[results(each, inputs, torch.float32) for each in both], rtol=1e-4, atol=1e-4)


@each_case(TYPICAL)
@pytest.mark.parametrize("autocasts", [False, True])
def test_bfloat16(name, arguments, options, inputs, autocasts):
    dtype = torch.float32 if autocasts else torch.bfloat16
    both = layers(name, arguments, options, inputs, dtype)
    with torch.autocast("cpu", enabled=autocasts):
        (y, gradients), (expected, their_gradients) = (
            results(each, inputs, dtype) for each in both
        )
    assert y.dtype == (expected.dtype if autocasts else dtype)
    assert (y - expected).norm() < 0.02 * expected.norm()
    assert (gradients[0] - their_gradients[0]).norm() < 0.1 * their_gradients[0].norm()


@each_case(TYPICAL)
@pytest.mark.parametrize("nodes", [NODES, 0])
def test_no_edges(name, arguments, options, inputs, nodes):
    x, edge_index, *on_edges = inputs
    inputs = x[:nodes], edge_index[:, :0], *[each[:0] for each in on_edges]
    ours, theirs = layers(name, arguments, options, inputs)
    assert_close(results(ours, inputs), results(theirs, inputs))


@each_case(TYPICAL)
def test_parameters_start_at_the_same_scale(name, arguments, options, inputs):
    wide = [torch.nn.Linear(90, 40)] if "GIN" in name else [90, 200, *arguments[2:]]
    ours, theirs = (
        getattr(module, name)(*copy.deepcopy(wide), **options).state_dict()
        for module in (geometric, torch_geometric.nn)
    )
    for key, value in theirs.items():
        assert_close(ours[key].abs().max(), value.abs().max(), rtol=0.15, atol=0)


@each_case(TYPICAL)
def test_transforms(name, arguments, options, inputs):
    x, *rest = inputs

    def derivatives(layer):
        gradient = torch.func.grad(lambda x: layer(x, *rest).sin().sum())
        return gradient(x), torch.func.jvp(lambda x: layer(x, *rest), (x,), (X,))

    ours, theirs = layers(name, arguments, options, inputs)
    if options.get("aggr") == "max":  # At 0, PyTorch's forward mode counts ties otherwise.
        x = x + 0.5
    assert_close(derivatives(ours), derivatives(theirs))


@each_case(TYPICAL[:3])
def test_compiled(name, arguments, options, inputs):
    ours, theirs = layers(name, arguments, options, inputs)
    ours.compile(backend="aot_eager", fullgraph=name == "SAGEConv")
    assert_close(results(ours, inputs), results(theirs, inputs))


def test_dropout_is_what_the_weights_show():
    layer = geometric.GATConv(6, 4, heads=20, dropout=0.25, bias=False).double()
    y, (edge_index, weights) = layer(X, SQUARE, return_attention_weights=True)
    messages = weights[..., None] * layer.lin(X).view(NODES, 20, 4)[edge_index[0]]
    expected = torch_geometric.utils.scatter(messages, edge_index[1]).flatten(1)
    assert_close(y, expected)
    assert 0.2 < (weights == 0).double().mean() < 0.3
    assert not torch.equal(layer(X, SQUARE), y)
    torch.manual_seed(1)
    seeded = layer(X, SQUARE)
    torch.manual_seed(1)
    assert torch.equal(layer(X, SQUARE), seeded)
    whole = layer.eval()(X, SQUARE, return_attention_weights=True)[1][1]
    assert_close(weights, torch.where(weights == 0, 0, whole / 0.75))


def test_a_cached_gcn_keeps_its_first_graph_until_it_is_reset():
    ours, theirs = layers("GCNConv", (6, 4), {"cached": True}, PLAIN)
    expected, other = ours(X, SQUARE), SQUARE[:, :9]
    assert_close(ours(X, other), expected)
    assert_close(geometric.accelerate(theirs)(X, other), expected)
    ours.reset_parameters()
    ours.load_state_dict(theirs.state_dict())
    assert not torch.allclose(ours(X, other), expected)


def test_a_cached_gcn_is_cleared_as_in_pyg():
    ours, theirs = layers("GCNConv", (6, 4), {"cached": True}, PLAIN)
    ours(X, SQUARE)
    ours._cached_edge_index = theirs._cached_edge_index = None
    assert_close(ours(X, SQUARE[:, :9]), theirs(X, SQUARE[:, :9]))


def test_a_gcn_with_self_loops_can_be_exported():
    ours, theirs = layers("GCNConv", (6, 4), {}, PLAIN)
    assert_close(torch.export.export(ours, (X, SQUARE)).module()(X, SQUARE), theirs(X, SQUARE))


@pytest.mark.parametrize(
    ("name", "value"),
    [("flow", "target_to_source"), ("aggr_module", torch_geometric.nn.aggr.MaxAggregation())],
)
def test_an_unsupported_attribute_that_is_set_later_is_refused(name, value):
    layer = geometric.GATConv(6, 4)
    setattr(layer, name, value)
    with pytest.raises(InputError, match=name):
        layer(X, SQUARE)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "amax", "mul"])
@pytest.mark.parametrize(("src", "dim"), [(TIED[:, 0], 0), (TIED, -2), (TIED.T.view(2, 3, -1), 2)])
def test_scatter(src, dim, reduce):
    for size in None, 20:
        inputs = src, SQUARE[1, :NODES], dim, size, reduce
        assert_close(
            results(geometric.scatter, inputs), results(torch_geometric.utils.scatter, inputs)
        )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("src", [TIED.long(), X.where(X < 1, torch.inf), X.where(X < 1, torch.nan)])
def test_scatter_of_integers_and_of_what_is_not_finite(src, reduce):
    inputs = src.clone().requires_grad_(src.is_floating_point()), TYPES[:NODES], 0, 4, reduce
    assert_close(geometric.scatter(*inputs), torch_geometric.utils.scatter(*inputs), equal_nan=True)


@pytest.mark.parametrize("name", ["global_add_pool", "global_mean_pool", "global_max_pool"])
def test_pools(device, name):
    for inputs in (TIED, torch.arange(NODES) // 4, 5), (TIED, None):
        both = (getattr(module, name) for module in (geometric, torch_geometric.nn))
        assert_close(*[results(each, inputs, torch.float32) for each in both])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: geometric.SAGEConv(6, 4, aggr="lstm"), "aggr='lstm'"),
        (lambda: geometric.GATConv(6, 4, aggr="max"), "aggr='max'"),
        (lambda: geometric.GATConv(6, 4, **REVERSED), "flip edge_index"),
        (lambda: geometric.GATConv(6, 4, fill_value="any"), "fill_value"),
        (lambda: geometric.GCNConv(6, 4, node_dim=0), "node_dim=0"),
        (lambda: geometric.GCNConv(6, 4, colour=1), "colour=1"),
        (lambda: geometric.RGCNConv(6, 4, 3, num_blocks=4), "must divide"),
        (lambda: geometric.GCNConv(6, 4)(X.float(), torch.eye(NODES).to_sparse()), "adjacency"),
        (lambda: geometric.GCNConv(6, 4)(X.float(), SQUARE, WEIGHTS[1:]), "50 edges"),
        (lambda: geometric.GCNConv(6, 4)(X.float(), torch.tensor([[30], [30]])), "does not exist"),
        (lambda: geometric.SAGEConv(6, 4)(X[:5], SQUARE), "must lie from 0"),
        (lambda: geometric.SAGEConv(6, 4)(X, SQUARE, (3, 3)), "size is"),
        (lambda: geometric.GATv2Conv(6, 4)(X, SQUARE, ATTRIBUTES), "edge_dim"),
        (lambda: geometric.GINEConv(MLP)(X, SQUARE, ATTRIBUTES), "edge_dim"),
        (lambda: geometric.RGCNConv(6, 4, 2)(X, SQUARE, TYPES), "num_relations"),
        (lambda: geometric.scatter(X, TYPES[:NODES], reduce="any"), "'any' is not supported"),
        (lambda: geometric.scatter(X, TYPES[:NODES], dim_size=2), "index"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_the_layers_need_no_pytorch_geometric():
    script = """
import sys, torch
sys.modules["torch_geometric"] = None
from spartile import geometric
print(*geometric.GCNConv(3, 2)(torch.ones(4, 3), torch.tensor([[0], [1]])).shape)
"""
    assert run_python("-c", script).split() == ["4", "2"]
