"""Calling ops on NumPy's arrays."""

import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spartile
from spartile import InputError, Sparse, ops
from support import ROOT, assert_close, dense, matrix, run_python


def test_a_spec_with_an_epilogue(device):
    layer = spartile.compile("""
        op layer<T>(A: sparse T[M, K], X: T[K, N], bias: T[N]) -> (Y: T[M, N]) {
          Y[i, n] = relu(sum(k in A[i]: A[i, k] * X[k, n]) + bias[n])
        }""")
    a, x, bias = matrix(), dense(9, 8), dense(8)
    assert_close(layer(Sparse(a), x, bias), np.maximum(a @ x + bias, 0))
    assert_close(layer(bias=bias, X=x, A=a), np.maximum(a @ x + bias, 0))


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.complex64])
def test_the_dense_inputs_choose_the_type(device, dtype):
    a, x = matrix(dtype=np.float64), dense(9, 8, dtype=dtype)
    y = ops.spmm(a, x)
    assert y.dtype == dtype
    assert_close(y, a @ x, 100 * np.finfo(dtype).eps)


def test_any_layout(device):
    a, x = matrix(), dense(18, 16)
    graph = Sparse(a)
    frozen = x[:9, :8].copy()
    frozen.flags.writeable = False
    views = x[:9, :8], x[::2, ::2], x[::-2, 8:0:-1], x[:8, :9].T, np.broadcast_to(x[0, :8], (9, 8))
    for view in *views, frozen:
        assert_close(ops.spmm(graph, view), a @ view)


def test_empty_arrays(device):
    assert ops.spmm(matrix(), dense(9, 0)).shape == (13, 0)
    assert ops.spmm(matrix()[:0], dense(9, 8)).shape == (0, 8)
    nothing = Sparse(np.zeros((2, 0), np.int64), (13, 9))
    assert_close(ops.spmm(nothing, dense(9, 8)), np.zeros((13, 8)))


def test_inout_is_updated_in_place(device):
    a, x, whole = matrix(dtype=np.float64), dense(9, 4, dtype=float), dense(13, 8, dtype=float)
    expected = whole.copy()
    expected[:, ::2] = 2 * a @ x - 0.5 * whole[:, ::2]
    y = whole[:, ::2]
    assert ops.spmm_accumulate(2, a, x, np.float32(-0.5), y) is y
    assert_close(whole, expected)
    y.flags.writeable = False
    with pytest.raises(InputError, match="'Y' is not a writable array"):
        ops.spmm_accumulate(2, a, x, 1, y)


def test_views_of_one_array_lie_on_every_device_as_on_the_host(device):
    both = spartile.compile("""
        op both(x: f32[M, N]) -> (inout a: f32[M, N], inout b: f32[M, N]) {
          a[i, n] = a[i, n] + x[i, n]
          b[i, n] = b[i, n] * x[i, n]
        }""")
    whole = dense(5, 12)
    x, a, b = np.split(whole, 3, axis=1)
    expected = np.hstack([x, a + x, b * x])
    both(x, a, b)
    assert_close(whole, expected)
    with pytest.raises(InputError, match="overlap"):
        both(x, a, whole[:, 6:10])


def test_extents_and_types_by_name(device):
    ramp = spartile.compile("""
        op ramp<T = f32>(device: f32) -> (y: T[(lambda + 1) / 2 * 2], total: f32) {
          y[a] = a * device
          total = lambda
        }""")
    y, total = ramp(device=3, T="f64", **{"lambda": np.int64(5)})
    assert (y.dtype, total.shape, total) == (np.float64, (), 5)
    assert_close(y, 3.0 * np.arange(6))


def test_transforms(device):
    x = dense(4, 6, 8).astype(np.complex64)
    assert_close(ops.fft3(x), np.fft.fftn(x))


def test_ops_with_no_dense_input(device):
    path = Sparse.from_csr(np.array([0, 1, 2, 2, 2]), np.array([1, 2]), (4, 4))
    assert ops.bfs(path, 0).tolist() == [0, 1, 2, 2**31 - 1]
    assert ops.shortest_paths(path.with_values(np.array([2, 3])), 0).tolist() == [0, 2, 5, np.inf]
    cycle = Sparse(np.array([[0, 1], [1, 0]]), (2, 2), np.array([-1.0, -1.0]))
    with pytest.raises(spartile.Error, match="converge"):
        ops.shortest_paths(cycle, 0)


def test_a_derived_gradient(device):
    a, x, dy = matrix(), dense(9, 8), dense(13, 8)
    gradient = ops.spmm.gradient("B")
    assert "grad_B" in gradient.source
    assert_close(gradient(A=a, B=x, grad_C=dy), a.T @ dy)


def test_a_mistake_in_a_spec_is_located(tmp_path):
    source = "op f(x: f32[N]) -> (y: f32[N]) {\n  y[n] = z[n]\n}"
    with pytest.raises(spartile.SpecError, match=r"^<spec>:2:10: error: .*'z'"):
        spartile.compile(source)
    path = tmp_path / "broken.spt"
    path.write_text(source)
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}:2:10: error"):
        spartile.load(path)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda a, x: ops.spmm(a), r"spmm\(A, B\) needs 'B'"),
        (lambda a, x: ops.spmm(a, x, x), "takes 2 inputs, and not 3"),
        (lambda a, x: ops.spmm(a, x, B=x), "'B' twice"),
        (lambda a, x: ops.spmm(a, x, width=3), "nothing named 'width'"),
        (lambda a, x: ops.spmm(a, x, N=3), "must be 3"),
        (lambda a, x: ops.spmm(a, x, N=2.5), "whole number"),
        (lambda a, x: ops.spmm(a, x, T="f8"), "'f8' is no type"),
        (lambda a, x: ops.spmm(a, x, T="f64"), "the plan is for f64"),
        (lambda a, x: ops.spmm(a, x[1:]), r"'B' has the shape .* must be 9 \(K, from 'A'\)"),
        (lambda a, x: ops.spmm(a, x[0]), "needs 2 axes"),
        (lambda a, x: ops.spmm(a, x.tolist()), "'B' must be an array"),
        (lambda a, x: ops.spmm(a, x.astype(np.int16)), "must be of float16"),
        (lambda a, x: ops.spmm(a, x.astype(">f4")), "DLPack"),
        (lambda a, x: ops.spmm(a * 1j, x), "'A' is c64"),
        (lambda a, x: ops.spmm(a, x.astype(np.int32)), "'A' is f32"),
        (lambda a, x: ops.spmm(x, x), "edge_index"),
        (lambda a, x: ops.gcn(a, x, [0] * 8), "'bias' must be an array of numpy"),
        (lambda a, x: ops.spmm_accumulate("2", a, x, 1, a @ x), "'alpha' must be a number"),
        (lambda a, x: ops.spmm(a, x, device="gpu"), "'gpu' is no device"),
        (lambda a, x: ops.spmm.scheduled(path="fast")(a, x), "rows"),
        (lambda a, x: spartile.configure(cpu_threads=-1), "threads"),
        (lambda a, x: spartile.configure(devise="sim"), "no setting 'devise'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(matrix(), dense(9, 8))


def test_schedules_and_devices():
    graph, x = Sparse(matrix()), dense(9, 8)
    segments = ops.spmm.scheduled(path="segments", threads=64)
    report = segments.explain(graph, x, device="sim")
    assert report["schedule"].items() >= {"path": "segments", "threads": "64"}.items()
    assert "spartile_spmm" in report["kernels"][0]["source"]
    assert_close(segments(graph, x, device="sim"), matrix() @ x)

    assert not segments.explain(graph, x)["kernels"]
    with spartile.configure(device="sim", architecture=80):
        assert segments.explain(graph, x)["kernels"]
        assert "A100" in spartile.runtime().name
    assert not segments.explain(graph, x)["kernels"]
    assert spartile.compile(ops.spmm.source, device="sim").explain(graph, x)["kernels"]


def test_ops_and_matrices_can_be_pickled():
    op, graph = ops.spmm.scheduled(path="rows"), Sparse(matrix())
    op(graph, dense(9, 8))
    same_op, other_graph = pickle.loads(pickle.dumps((op, graph)))
    assert same_op is op
    assert_close(op(other_graph, dense(9, 8)), matrix() @ dense(9, 8))


def test_the_names_and_states_in_released_pickles():
    def named(module, name):
        return pickle.loads(f"cspartile.{module}\n{name}\n.".encode())

    op = named("_op", "op_from")('{"builtin": "spmm", "gradients": [["B"]], "schedule": {}}')
    assert op is ops.spmm.gradient("B")
    state = (
        np.array([0, 1, 2]),
        np.array([1, 0]),
        (2, 2),
        None,
        np.array([1, 0]),
        np.ones(2) + [0, 1],
    )
    for more in (), (True, False, None):
        graph = object.__new__(named("_sparse", "Sparse"))
        graph.__setstate__(state + more)
        assert ops.spmm(graph, np.eye(2)).tolist() == [[0, 2], [1, 0]]
    assert named("_voxels", "Voxels")(np.int32([[0, 1, 2]]), (4, 4, 4)).bounds == (4, 4, 4)
    assert named("_errors", "InputError") is InputError


def test_threads_share_a_plan(device):
    a = matrix()
    graph, inputs = Sparse(a), [dense(9, 8, seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(lambda x: ops.spmm(graph, x), inputs), strict=True):
            assert_close(y, a @ x)


def test_other_threads_run_while_kernels_compile():
    """They see a count of compilations that lasts only until the plan has its next kernel."""
    op = spartile.compile("""
        op two(x: f32[M, N]) -> (y: f32[N], z: f32[M], w: f32[M, N]) {
          y[n] = sum(m: x[m, n] * 7411)
          z[m] = max(n: x[m, n] * y[n])
          w[m, n] = z[m] / y[n]
        }""")
    with spartile.configure(device="sim", cache_directory=""):
        runtime = spartile.runtime()
        planning = threading.Thread(target=op.explain, args=[dense(3, 4)])
        seen = set()
        planning.start()
        while planning.is_alive():
            seen.add(runtime.compilations)
    assert any(0 < count < runtime.compilations for count in seen)


def test_a_bundle_runs_without_compiling(tmp_path):
    path, op = tmp_path / "spmm.bundle", ops.spmm.scheduled(path="rows")
    spartile.precompile(path, [(op, {"T": "f32", "N": 8})], [90])
    with spartile.configure(device="sim", bundles=[path], never_compile=True):
        assert_close(op(matrix(), dense(9, 8)), matrix() @ dense(9, 8))
        assert spartile.runtime().compilations == 0
        with pytest.raises(spartile.MissingKernel, match="precompile"):
            ops.neighbour_max(matrix(), dense(9, 8))


def test_the_readme_and_the_manual():
    for page in "README.md", "docs/python.md":
        example = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
        run_python("-c", example + "\nimport sys; assert 'torch' not in sys.modules")


def test_the_custom_message_example():
    assert "matches NumPy" in run_python(ROOT / "examples/python/custom_message.py")


def test_the_command():
    assert "passed" in run_python("-m", "spartile", "run", "spmm", "A=gen:fem:2", "N=8", "--check")
