"""What once gave wrong numbers with no error under PyTorch, and its relatives."""

import pickle

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex

import spartile
from spartile import InputError, Sparse, nn, ops
from support import ROOT, edges, matrix, run_python

pytestmark = pytest.mark.filterwarnings("ignore:Sparse", "ignore:.*torch.jit")
DENSE = torch.from_numpy(matrix(9, 9).toarray())
X = torch.linspace(-1, 1, 18).view(9, 2)
each_layout = pytest.mark.parametrize(
    "layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str
)


@each_layout
def test_every_layout_means_the_same(device, layout):
    a = Sparse(DENSE.to_sparse(layout=layout))
    for graph in a, pickle.loads(pickle.dumps(a)), a.with_values(a.values.clone()):
        assert_close(ops.spmm(graph, X), DENSE @ X)
        assert ops.shortest_paths(graph, 0).tolist() == ops.shortest_paths(matrix(9, 9), 0).tolist()


@each_layout
def test_a_sparse_parameter_is_followed(layout):
    weights = torch.nn.Parameter(DENSE.to_sparse(layout=layout))
    a = Sparse(weights)
    for change in (
        lambda: weights.mul_(2),
        lambda: weights.add_(DENSE.to_sparse(layout=layout))
        if weights.is_sparse
        else weights.values().add_(1),
        lambda: weights.copy_(DENSE.flip(0).to_sparse(layout=layout)),
    ):
        ops.spmm(a, X)
        with torch.no_grad():
            change()
        assert_close(ops.spmm(a, X), weights.detach().to_dense() @ X)
        assert_close(a.values.sum(), weights.detach().to_dense().sum())


def test_an_optimiser_trains_a_sparse_parameter():
    weights = torch.nn.Parameter(DENSE.to_sparse())
    a, optimiser = Sparse(weights), torch.optim.SGD([weights], 0.1)
    for _ in range(3):
        optimiser.zero_grad()
        ops.spmm(a, X).square().sum().backward()
        optimiser.step()
        assert_close(ops.spmm(a, X), weights.detach().to_dense() @ X)
    assert ops.spmm(a, X).norm() < (DENSE @ X).norm()


@each_layout
@pytest.mark.parametrize("is_trained", [False, True])
def test_compile_over_a_sparse_tensor(layout, is_trained):
    tensor = DENSE.to_sparse(layout=layout).requires_grad_(is_trained)
    a = Sparse(tensor)
    is_whole = layout != torch.sparse_coo and not is_trained
    torch.compiler.reset()
    outside = torch.compile(lambda x: ops.spmm(a, x), backend="aot_eager", fullgraph=is_whole)
    inside = torch.compile(lambda x: ops.spmm(Sparse(tensor), x), backend="aot_eager")
    for scale in 1, 2:
        assert_close([outside(X), inside(X)], [scale * DENSE @ X] * 2)
        with torch.no_grad():
            tensor.mul_(2)


def test_a_compiled_traversal_follows_its_edges():
    def levels(index):
        return ops.bfs(Sparse(index, (3, 3)), 0)

    compiled = torch.compile(levels, backend="aot_eager", fullgraph=True)
    assert compiled(torch.tensor([[1, 0], [2, 1]])).tolist() == [0, 1, 2]


def test_blocked_tensors_are_refused_by_name():
    with pytest.raises(InputError, match="sparse_bsr"):
        Sparse(DENSE.to_sparse_bsr(3))


def test_a_tied_maximum_has_the_callers_first_edge(device):
    peak = spartile.compile("""op f(A: sparse[M, K], e: f32 like A) -> (y: f32[K]) {
        y[k] = max(i in A[:, k]: e[i, k]) }""")
    e = torch.ones(3, requires_grad=True)
    peak(Sparse(torch.tensor([[0, 0, 0], [2, 0, 1]]), (3, 1)), e).sum().backward()
    assert e.grad.tolist() == [1, 0, 0]


def test_arrays_with_no_memory_of_their_own():
    index = torch.from_numpy(edges(9, 9))
    wrapped = EdgeIndex(index, sparse_size=(9, 9)).sort_by("col")[0]
    expected = ops.spmm(Sparse(index, (9, 9)), X)
    assert_close(ops.spmm(Sparse(wrapped, (9, 9)), X), expected)
    assert_close(ops.spmm(Sparse.from_csr(*wrapped.get_csc()[0], (9, 9)), X), expected)
    freed = X.clone()
    freed.untyped_storage().resize_(0)
    with pytest.raises(InputError, match="no memory"):
        ops.spmm(Sparse(index, (9, 9)), freed, device="sim")


@pytest.mark.parametrize("imports", ["torch, spartile", "spartile, torch"])
def test_an_export_loads_in_another_process(tmp_path, imports):
    class Layer(torch.nn.Module):
        def forward(self, index, x):
            return ops.spmm(Sparse(index, (2, 2)), x)

    inputs = "torch.tensor([[0, 1], [1, 1]]), torch.ones(2, 3)"
    torch.export.save(torch.export.export(Layer(), eval(inputs)), tmp_path / "layer.pt2")
    load = f"torch.export.load({str(tmp_path / 'layer.pt2')!r}).module()"
    run_python("-c", f"import {imports}; assert {load}({inputs}).sum() == 6")


def test_no_plan_changes_under_deterministic_algorithms():
    a = Sparse(torch.from_numpy(edges(9, 9)), (9, 9))
    torch.use_deterministic_algorithms(True)
    try:
        for _ in range(66):
            ops.spmm(a, X, device="sim")
        assert ops.spmm.explain(a, X, device="sim")["schedule"]["path"] == "dynamic"
    finally:
        torch.use_deterministic_algorithms(False)


def test_dropout_takes_each_repeat_of_an_edge_by_itself(device):
    repeats, one = Sparse(torch.zeros(2, 1000, dtype=torch.long), (1, 1)), torch.ones(1, 1, 1)
    kept = ops.gatv2(repeats, one, one, torch.ones(1000, 1, 1), one[0], torch.tensor([0.5]), 7)
    assert 0.85 < kept.item() < 1.15


def test_the_examples_dropout_survives_a_checkpoint(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/python")
    from graph_attention import Attention

    layer, graph = Attention(2, 2, 4, dropout=0.5), Sparse(torch.from_numpy(edges(9, 9)), (9, 9))
    gradients = []
    for forward in layer, lambda *inputs: checkpoint(layer, *inputs, use_reentrant=False):
        torch.manual_seed(0)
        gradients.append(torch.autograd.grad(forward(graph, X).square().sum(), layer.att))
    assert_close(*gradients)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_voxels_follow_their_indices(mode):
    layer = nn.SubMConv3d(1, 1, 3, bias=False)
    layer.weight.data.fill_(1)
    with mode():
        indices = torch.tensor([[0, 0, 0, 0], [0, 0, 0, 1]]).int()
        tensor = layer(nn.SparseConvTensor(torch.ones(2, 1), indices, [8, 8, 8], 1))
        tensor.indices[:, 1:] *= 2
        assert layer(tensor).features.ravel().tolist() == [2, 2]
        tensor.indices = tensor.indices // 2
        assert layer(tensor).features.ravel().tolist() == [4, 4]
        tensor.indices -= 1
        with pytest.raises(InputError, match="outside"):
            tensor.dense()


@each_layout
def test_products_and_transposes(device, layout):
    wide = DENSE[:5]
    a, x = Sparse(wide.to_sparse(layout=layout)), X.clone().requires_grad_()
    assert_close(a @ x, wide @ x)
    assert_close(x.T @ a.T, x.T @ wide.T)
    (gradient,) = torch.autograd.grad((a.T @ (a @ x)).sum(), x)
    assert_close(gradient, wide.T @ wide @ torch.ones_like(x))


@each_layout
def test_a_transpose_follows_a_sparse_parameter(layout):
    weights = torch.nn.Parameter(DENSE.to_sparse(layout=layout))
    transpose = Sparse(weights).T
    assert_close(transpose @ X, DENSE.T @ X)
    with torch.no_grad():
        weights.copy_(2 * DENSE.flip(0).to_sparse(layout=layout))
    assert_close(ops.spmm(transpose, X), 2 * DENSE.flip(0).T @ X)
    assert_close(transpose.T @ X, 2 * DENSE.flip(0) @ X)


def test_a_product_with_a_sparse_tensor():
    dense = torch.tensor([[1.0, 2], [0, 3]])
    product = Sparse(dense.to_sparse_csr()) @ dense.to_sparse()
    assert_close(product @ torch.eye(2), dense @ dense)


def test_a_product_of_reals_and_integers_names_both_types():
    with pytest.raises(InputError, match=r"int64.*float32; convert the array"):
        Sparse(torch.eye(2).to_sparse_csr()) @ torch.ones(2, dtype=torch.int64)


def test_products_in_a_compiled_function():
    a = Sparse(DENSE.nonzero().T.flip(0), (9, 9), DENSE[DENSE != 0])
    product = torch.compile(lambda x: a.T @ (a @ x), backend="aot_eager")
    assert_close(product(X), DENSE.T @ DENSE @ X)


def test_to_gives_tensors_in_the_same_order():
    index, values = edges(9, 9, 30), torch.rand(30).numpy()
    on_host = Sparse(index, (9, 9), values)
    moved = on_host.to("cpu")
    assert torch.equal(moved.values, torch.from_numpy(values))
    assert_close(moved @ X, on_host @ X)
    assert ops.shortest_paths(moved, 0).tolist() == ops.shortest_paths(on_host, 0).tolist()
    assert moved.to(torch.device("cpu")) is moved
    for wrong in "sim", torch.float16:
        with pytest.raises(InputError, match="PyTorch's devices"):
            moved.to(wrong)
