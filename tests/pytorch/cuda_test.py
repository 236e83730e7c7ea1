"""Tensors on a GPU: streams, CUDA graphs, `torch.compile` and CuPy.

With SPARTILE_TEST_DEVICE=cuda they are real. Otherwise the same steps are rehearsed on the host's
tensors and the simulator, where a stream is nothing and a graph's replay is another call.
"""

import contextlib
import gc

import pytest
import torch
from torch.testing import assert_close

import spartile
from spartile import Sparse, Voxels, geometric, ops
from support import HAS_GPU, cloud, edges, matrix

PLACE = "cuda" if HAS_GPU else "cpu"
ROWS, COLUMNS = 96, 80
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


@pytest.fixture(autouse=True)
def simulator_without_a_gpu():
    torch.compiler.reset()
    with spartile.configure(device="cpu" if HAS_GPU else "sim"):
        yield


def random(*shape, seed=0, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(PLACE, dtype)


def edge_index(seed=0):
    return torch.from_numpy(edges(ROWS, COLUMNS, 600, seed)).to(PLACE)


def product(index, x):
    sums = torch.zeros(ROWS, x.shape[1], device=PLACE).index_add(0, index[1], x[index[0]].float())
    return sums.to(x.dtype)


@contextlib.contextmanager
def busy_stream():
    """A new stream, so busy that work which strays from it runs before its inputs are written."""
    if not HAS_GPU:
        yield
        return
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        yield
    torch.cuda.current_stream().wait_stream(stream)


def captured(function):
    """A function that replays its graph, and returns its outputs."""
    with busy_stream():
        function()
    if not HAS_GPU:
        return function
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = function()
    return lambda: graph.replay() or outputs


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_product_and_its_gradient(dtype, reuse):
    index, x = edge_index(), random(COLUMNS, 64, dtype=dtype).requires_grad_()
    results = ops.spmm(Sparse(index, (ROWS, COLUMNS), reuse=reuse), x), product(index, x)
    gradients = [torch.autograd.grad(each, x, torch.ones_like(each)) for each in results]
    assert_close(*results)
    assert_close(*gradients)


def test_each_family_agrees_with_the_reference():
    def results(place, **named):
        def made(*shape):
            return random(*shape).to(place)

        graph = Sparse(edge_index().to(place), (ROWS, ROWS), made(600).abs())
        voxels = Voxels(torch.from_numpy(cloud(200)).to(place))
        outputs = (
            ops.sddmm(graph, made(ROWS, 32), made(ROWS, 32), **named),
            ops.attention(graph, *[made(ROWS, 2, 16)] * 3, **named),
            ops.submanifold_conv(voxels, made(200, 16), made(16, 27, 16), **named),
            ops.spectral_filter(made(8, 12, 10), made(8, 12, 6), **named),
            ops.shortest_paths(graph, 0, **named),
        )
        return [output.cpu() for output in outputs]

    assert_close(results(PLACE), results("cpu", device="reference"), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("reuse", [True, False])
def test_calls_follow_the_current_stream(reuse):
    index, x = edge_index(), random(COLUMNS, 32)
    graph = Sparse(index, (ROWS, COLUMNS), reuse=reuse)
    ops.spmm(graph, x)
    for scale in 2, 3:
        with busy_stream():
            y = ops.spmm(graph, scale * x) + 1
        assert_close(y, product(index, scale * x) + 1)


@needs_gpu
def test_a_call_does_not_wait_for_the_device():
    graph, x = Sparse(edge_index(), (ROWS, COLUMNS)), random(COLUMNS, 32)
    ops.spmm(graph, x)
    torch.cuda._sleep(500_000_000)
    ops.spmm(graph, x)
    assert not torch.cuda.current_stream().query()


@pytest.mark.parametrize("reuse", [True, False, None])
def test_a_graph_replays_on_new_values(reuse):
    index, x = edge_index(), random(COLUMNS, 32)
    graph = Sparse(index, (ROWS, COLUMNS), reuse=reuse)
    replay = captured(lambda: ops.spmm(graph, x))
    for seed in 1, 2:
        x.copy_(random(COLUMNS, 32, seed=seed))
        assert_close(replay(), product(index, x))


def test_a_plan_may_be_collected_during_anyones_capture():
    x, graphs = random(COLUMNS, 32), [None]
    graphs.insert(0, Sparse(edge_index(), (ROWS, COLUMNS), reuse=True))
    ops.spmm(graphs[0], x)

    def step():
        del graphs[-1:]  # The planned one goes in the second call, which is the capture.
        gc.collect()
        return x + 1

    assert_close(captured(step)(), x + 1)
    assert not graphs


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compiled_training(mode):
    fixed = Sparse(edge_index(), (ROWS, COLUMNS), reuse=True)

    def model(index, x):
        return (ops.spmm(fixed, x) * ops.spmm(Sparse(index, (ROWS, COLUMNS)), x.sin())).sum()

    compiled = torch.compile(model, fullgraph=True, mode=mode)
    for seed in range(5):
        index, x = edge_index(seed), random(COLUMNS, 16, seed=seed).requires_grad_()
        expected = (product(edge_index(), x) * product(index, x.sin())).sum()
        gradients = [torch.autograd.grad(loss, x) for loss in (compiled(index, x), expected)]
        assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_voxels_stay_out_of_inductors_graphs():
    voxels, w = Voxels(torch.from_numpy(cloud(200)).to(PLACE)), random(16, 27, 16)

    def model(x):
        return ops.submanifold_conv(voxels, x.relu(), w).tanh()

    compiled = torch.compile(model, mode="reduce-overhead")
    for seed in range(4):
        x = random(200, 16, seed=seed)
        assert_close(compiled(x), model(x))


@needs_gpu
def test_cupy_on_a_stream_and_in_a_graph():
    cupy = pytest.importorskip("cupy")
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    a = sparse.csr_matrix(matrix(ROWS, COLUMNS))
    graph, x = Sparse(a), cupy.from_dlpack(random(COLUMNS, 32))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.testing.assert_allclose(ops.spmm(graph, x), a @ x, atol=1e-5)
        stream.begin_capture()
        y = ops.spmm(graph, x)
        recorded = stream.end_capture()
        x *= 2
        recorded.launch(stream)
        cupy.testing.assert_allclose(y, a @ x, atol=1e-5)


def test_bench_has_a_time_and_a_peer_just_on_a_gpu():
    result = ops.spmm.bench(Sparse(edge_index(), (ROWS, COLUMNS)), random(COLUMNS, 64), budget=0.1)
    assert result["measured"] == HAS_GPU
    assert (result["peer"] is not None) == HAS_GPU, result["why_no_peer"]


def test_a_matrix_moves_to_the_device_and_back():
    index, x = edge_index(), random(COLUMNS, 8)
    moved = Sparse(index.cpu().numpy(), (ROWS, COLUMNS)).to(PLACE)
    assert moved.to(PLACE) is moved
    assert_close(moved @ x, product(index, x))
    assert_close(moved.to("cpu") @ x.cpu(), product(index, x).cpu())


def test_a_layer_follows_its_edges_on_the_device():
    layer = geometric.GINConv(torch.nn.Identity()).to(PLACE)
    index, x = edge_index(), random(COLUMNS, 8)
    for seed in 1, 2:
        assert_close(layer((x, None), index, (COLUMNS, ROWS)), product(index, x))
        index.copy_(edge_index(seed))
