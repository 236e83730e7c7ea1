"""Arrays on a GPU, and those of other libraries.

The GPU is the simulator. A stand-in for CuPy exports its memory through DLPack as CUDA's.
"""

import contextlib
import copy
import ctypes
import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import spartile
from spartile import InputError, Sparse, Voxels, _calls, _devices, _native, ops
from support import assert_close, cloud, dense, matrix


class Stream:
    def __init__(self, driver):
        handle = ctypes.c_void_p()
        assert driver.cuStreamCreate(ctypes.byref(handle), 1) == 0
        self.ptr, self.capturing = handle.value, False

    def is_capturing(self):
        return self.capturing


@pytest.fixture
def cupy(monkeypatch):
    """`waits` has an item for each wait of the package, and each that the library logs."""
    library = ctypes.CDLL("libspartile.so.0")

    @ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
    def on_message(level, message, user):
        if b"waits for the device" in message:
            module.waits.append(message)

    for module in stand_in(monkeypatch):
        assert library.spartile_set_log_callback(on_message, 0, None) == 0
        yield module
        assert library.spartile_set_log_callback(None, 0, None) == 0


def stand_in(monkeypatch):
    simulator = spartile.runtime("sim")
    driver, context = ctypes.CDLL("libspartile_sim.so"), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0

    class Array:
        device = SimpleNamespace(id=0)

        def __init__(self, shape, dtype, memory=None):
            self.shape, self.ndim, self.dtype = shape, len(shape), np.dtype(dtype)
            type = f"{self.dtype.kind}{8 * self.dtype.itemsize}"
            self.memory = memory or simulator._native.allocate(shape, type, 0)
            _, address, size = _native.locate(self.memory)
            self.address, self.size = ctypes.c_void_p(address), ctypes.c_size_t(size)

        def __dlpack__(self, stream):
            assert stream == -1
            return self.memory.__dlpack__()

        def copy(self):
            other, stream = Array(self.shape, self.dtype), ctypes.c_void_p(module.stream.ptr)
            assert driver.cuMemcpyDtoDAsync_v2(other.address, self.address, self.size, stream) == 0
            return other

        def get(self):
            host = np.empty(self.shape, self.dtype)
            assert driver.cuStreamSynchronize(ctypes.c_void_p(module.stream.ptr)) == 0
            assert driver.cuMemcpyDtoH_v2(host.ctypes, self.address, self.size) == 0
            return host

    def asarray(given, dtype=None):
        if isinstance(given, Array):
            return given
        host = np.ascontiguousarray(given, dtype)
        array = Array(host.shape, host.dtype)
        stream = ctypes.c_void_p(module.stream.ptr)
        assert driver.cuMemcpyHtoDAsync_v2(array.address, host.ctypes, array.size, stream) == 0
        return array

    def from_dlpack(exported):
        return Array((_native.locate(exported)[2] // 16, 4), np.int32, exported)

    def free_bytes():
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    module = ModuleType("cupy")
    vars(module).update(
        {name: getattr(np, name) for name in ("float32", "int32", "int64")},
        ndarray=Array,
        empty=Array,
        ones=lambda count, dtype: asarray(np.ones(count, dtype)),
        asarray=asarray,
        ascontiguousarray=asarray,
        from_dlpack=from_dlpack,
        clip=lambda array, low, high: asarray(array.get()),
        stream=Stream(driver),
        new_stream=lambda: Stream(driver),
        waits=[],
        free_bytes=free_bytes,
        pool=SimpleNamespace(free_all_blocks=lambda: None),
        get_default_memory_pool=lambda: module.pool,
        cuda=SimpleNamespace(
            Device=contextlib.nullcontext, get_current_stream=lambda ordinal=0: module.stream
        ),
    )
    gpu = _devices.Runtime(simulator._native, _native.Device.cuda)
    monkeypatch.setattr(gpu, "synchronize", lambda: module.waits.append(simulator.synchronize()))
    real = _devices.runtime
    monkeypatch.setattr(_devices, "runtime", lambda name: gpu if name == "cuda:0" else real(name))
    monkeypatch.setitem(sys.modules, "cupy", module)
    yield module
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0


def on_gpu(cupy, a, **options):
    offsets, indices, values = map(cupy.asarray, (a.indptr, a.indices, a.data))
    return Sparse.from_csr(offsets, indices, a.shape, values, **options)


def test_nothing_comes_to_the_host(cupy):
    x = dense(13, 8)
    ops.spmm_transposed(on_gpu(cupy, matrix(seed=1)), cupy.asarray(x))
    graph, there = on_gpu(cupy, matrix()), cupy.asarray(x)
    spartile.runtime("sim").take_counters()
    y = ops.spmm_transposed(graph, there)
    assert spartile.runtime("sim").take_counters()["bytes_to_host"] == 0
    assert not cupy.waits
    assert_close(y.get(), matrix().T @ x)


def test_a_scalar_stays_on_the_gpu(cupy):
    total = spartile.compile("op f(x: f32[N]) -> (y: f32) { y = sum(n: x[n]) }")
    share = spartile.compile("op f<T>(x: T[N], by: T) -> (y: T[N]) { y[n] = x[n] / by }")
    x = cupy.asarray(np.float32([1, 3]))
    spartile.runtime("sim").take_counters()
    y = share(x, total(x))
    assert spartile.runtime("sim").take_counters()["bytes_to_host"] == 0
    assert y.get().tolist() == [0.25, 0.75]


def test_a_product_of_matrices_on_a_gpu(cupy):
    a, b = matrix(), matrix(9, 7, seed=1)
    values, indices, offsets = (each.get() for each in (on_gpu(cupy, a) @ on_gpu(cupy, b)).csr())
    product = type(a)((values, indices, offsets), shape=(13, 7))
    assert_close(product.toarray(), (a @ b).toarray())


def test_planned_patterns_from_either_side(cupy):
    a, x = matrix(dtype=np.float64), dense(9, 8)
    for graph in Sparse(a), on_gpu(cupy, a.astype(np.float32), reuse=True):
        assert ops.spmm.explain(graph, cupy.asarray(x))["schedule"]["path"] != "dynamic"
        assert_close(ops.spmm(graph, cupy.asarray(x)).get(), a @ x)


def test_a_plan_waits_before_it_changes_streams_unless_captured(cupy):
    graph, x = Sparse(matrix()), cupy.asarray(dense(9, 8))
    for is_new, capturing, waits in (0, 0, 0), (0, 0, 0), (1, 0, 1), (0, 0, 1), (1, 1, 1):
        cupy.stream = cupy.new_stream() if is_new else cupy.stream
        cupy.stream.capturing = capturing
        assert_close(ops.spmm(graph, x).get(), matrix() @ dense(9, 8))
        assert len(cupy.waits) == waits


def test_nothing_is_planned_during_a_capture(cupy):
    graph, x = on_gpu(cupy, matrix()), cupy.asarray(dense(9, 8))
    ops.spmm(graph, x)
    cupy.stream.capturing = True
    with pytest.raises(InputError, match="must run once on such arrays before it is captured"):
        ops.spmm(graph, cupy.asarray(dense(9, 7)))
    for _ in range(66):
        ops.spmm(graph, x)
    assert ops.spmm.explain(graph, x)["schedule"]["path"] == "dynamic"
    cupy.stream.capturing = False
    assert ops.spmm.explain(graph, x)["schedule"]["path"] != "dynamic"


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_plans_go_with_their_matrix(cupy, no_collector):
    x = cupy.asarray(dense(9, 8))
    ops.spmm(Sparse(matrix()), x)
    free, graph = cupy.free_bytes(), Sparse(matrix())
    ops.spmm.explain(graph, dense(9, 8), device="sim")
    assert cupy.free_bytes() < free
    del graph
    assert cupy.free_bytes() == free


@pytest.mark.parametrize("is_captured", [False, True])
def test_a_captured_plan_lasts_as_long_as_its_pattern(cupy, monkeypatch, no_collector, is_captured):
    monkeypatch.setattr(_calls, "_pattern_plans", _native.PlanCache(max_plans=1))
    x, narrow = cupy.asarray(dense(9, 8)), cupy.asarray(dense(9, 4))
    for each in x, narrow:
        ops.spmm(matrix(), each)  # A kernel keeps some memory once it is loaded.
    free, graph = cupy.free_bytes(), Sparse(matrix())
    ops.spmm(graph, narrow)
    with_one_plan = cupy.free_bytes()
    ops.spmm(graph, x)
    cupy.stream.capturing = is_captured
    ops.spmm(graph, x)
    cupy.stream.capturing = False
    ops.spmm(graph, narrow)
    assert (cupy.free_bytes() < with_one_plan) == is_captured
    del graph
    assert cupy.free_bytes() == free


def test_values_made_during_a_capture_are_not_kept(cupy):
    graph, x = Sparse(matrix()), cupy.asarray(dense(9, 8))
    ops.spmm(graph.with_values(cupy.asarray(matrix().data)), x)
    for capturing in True, False:
        cupy.stream.capturing = capturing
        ops.spmm(graph, x)
        assert bool(graph._values._converted._made) != capturing


@pytest.fixture
def pool(cupy, monkeypatch, no_collector):
    """After `fill` it caches all of the device's free memory, and only arrays can have any."""
    cached, arrays, create = [], [], cupy.ndarray.__init__

    def fill():
        size = cupy.free_bytes() // 4
        cached.append(spartile.runtime("sim")._native.allocate((size,), "i32", 0))

    def create_from_pool(*arguments):
        was_full = bool(cached)
        cached.clear()
        create(*arguments)
        arrays.append(arguments[0])  # A pool gives nothing back to the driver.
        if was_full:
            fill()

    monkeypatch.setattr(cupy.ndarray, "__init__", create_from_pool)
    yield SimpleNamespace(fill=fill, release=cached.clear, is_full=lambda: bool(cached))
    cached.clear()


def test_a_plan_takes_what_the_librarys_cache_holds(cupy, pool):
    cupy.pool.free_all_blocks = pool.release
    pool.fill()
    y = ops.spmm(Sparse(matrix()), cupy.asarray(dense(9, 8)))
    assert not pool.is_full()
    assert_close(y.get(), matrix() @ dense(9, 8))


def test_training_goes_on_where_a_plan_finds_no_memory(cupy, pool):
    graph, x = on_gpu(cupy, matrix()), cupy.asarray(dense(9, 8))
    ops.spmm(graph, x)
    pool.fill()
    for _ in range(70):
        y = ops.spmm(graph, x)
    assert_close(y.get(), matrix() @ dense(9, 8))
    assert ops.spmm.explain(graph, x)["schedule"]["path"] == "dynamic"
    with pytest.raises(spartile.OutOfMemory):
        ops.spmm(Sparse(matrix()), x)


def test_arrays_on_a_gpu_are_timed_and_tuned_where_they_lie(cupy):
    graph, x = on_gpu(cupy, matrix()), cupy.asarray(dense(9, 8))
    assert ops.spmm.bench(graph, x)["schedule"]["path"] != "dynamic"
    assert ops.spmm.tune(graph, x, budget=1, store=False)["speedup"] >= 1
    assert ops.spmm.explain(graph, x)["schedule"]["path"] == "dynamic"


@pytest.mark.parametrize("kind", ["pattern", "voxels"])
def test_each_threads_default_stream_is_its_own(cupy, kind):
    cupy.stream.ptr = 2
    op, *inputs = {
        "pattern": (ops.spmm, Sparse(matrix()), dense(9, 8)),
        "voxels": (ops.submanifold_conv, Voxels(cloud()), dense(40, 8), dense(8, 27, 8)),
    }[kind]
    inputs[1:] = map(cupy.asarray, inputs[1:])
    op(*inputs)
    cupy.waits.clear()
    op(*inputs)
    assert not cupy.waits
    with ThreadPoolExecutor(1) as other:
        other.submit(op, *inputs).result()
    assert cupy.waits


def test_a_call_that_checks_raises_its_own_fault(cupy):
    a = matrix()
    a.indices[3] = 9
    with spartile.configure(check=True), pytest.raises(InputError, match="column"):
        ops.spmm(on_gpu(cupy, a), cupy.asarray(dense(9, 8)))


@pytest.mark.parametrize("fault", ["column", "duplicate", "converge"])
def test_a_fault_is_nan_and_the_next_call_raises_it(cupy, fault):
    a, twice, x = matrix(9, 9), cloud(), cupy.asarray(dense(9, 8))
    twice[7] = twice[3]
    ops.spmm(good := on_gpu(cupy, a), x)
    a.indices += fault == "column"
    a.data *= -1
    faulty = {
        "column": lambda: ops.spmm(on_gpu(cupy, a), x),
        "duplicate": lambda: ops.submanifold_conv(
            Voxels(cupy.asarray(twice)), cupy.asarray(dense(40, 8)), cupy.asarray(dense(8, 27, 8))
        ),
        "converge": lambda: ops.shortest_paths(on_gpu(cupy, a), 0),
    }[fault]
    for later in lambda: ops.spmm(good, x), spartile.runtime("sim").synchronize:
        assert np.isnan(faulty().get()).all()
        with pytest.raises(spartile.Error, match=f"an earlier run failed.*{fault}"):
            later()
        assert_close(ops.spmm(good, x).get(), matrix(9, 9) @ dense(9, 8))


def test_voxels_on_a_gpu(cupy):
    x, w = dense(40, 8), dense(8, 27, 8)
    fine, there = Voxels(cloud()), Voxels(cupy.asarray(cloud()))
    y = ops.strided_conv(there, there.strided(3, 2, 1), cupy.asarray(x), cupy.asarray(w))
    assert_close(y.get(), ops.strided_conv(fine, fine.strided(3, 2, 1), x, w))
    cupy.stream.capturing = True
    with pytest.raises(InputError, match="capture"):
        ops.submanifold_conv(there, cupy.asarray(x), cupy.asarray(w))


def test_devices_must_agree(cupy):
    with pytest.raises(InputError, match="'G' is on GPU 0, but the arrays are on the host"):
        ops.neighbour_max(on_gpu(cupy, matrix()), dense(9, 8))
    with pytest.raises(InputError, match="run there, and not on 'cpu'"):
        ops.spmm(matrix(), cupy.asarray(dense(9, 8)), device="cpu")


class Frozen:
    """An immutable array of a library that has only DLPack and the array API, as JAX's is."""

    library = ModuleType("frozen")
    library.asarray = lambda array, dtype, device: Frozen(np.asarray(array, dtype))
    library.from_dlpack = lambda exported: Frozen(np.from_dlpack(exported))

    def __init__(self, array):
        self.array, self.dtype, self.device = array.view(), array.dtype, "cpu"
        self.array.flags.writeable = False

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __array_namespace__(self):
        return self.library


def test_any_library_with_dlpack(device):
    a, x = matrix(), dense(9, 8)
    assert_close(ops.spmm(a, Frozen(x)).array, a @ x)
    with pytest.raises(InputError, match="inout"):
        ops.spmm_accumulate(1, a, Frozen(x), 1, Frozen(a @ x))


def test_values_are_packed_once_and_never_stale(cupy):
    a, x = matrix(32, 24), dense(24, 16)
    product, on_gpu = ops.spmm.scheduled(path="tiles"), cupy.asarray(x)
    counter = spartile.runtime("sim")

    def launches(sparse, expected):
        counted = []
        for _ in range(2):
            counter.take_counters()
            assert_close(product(sparse, on_gpu).get(), expected @ x)
            counted.append(counter.take_counters()["launches"])
        return counted

    graph = Sparse(a)
    assert launches(graph, a) == [2, 1]
    assert launches(graph.with_values(None), abs(a.sign())) == [2, 1]
    assert launches(graph, a) == [2, 1]
    copy.copy(graph).values[:] *= 2
    assert launches(graph, 2 * a) == [2, 1]
    graph.values[:] *= 2
    assert launches(graph, 4 * a) == [2, 1]
    assert launches(graph.with_values(cupy.asarray(a.data)), a) == [2, 2]


def test_bench_binds_only_what_a_call_does():
    scaled = spartile.compile("""
    op scaled(A: sparse f32[M, K], d: f32[K], X: f32[K, N]) -> (Y: f32[M, N]) {
      Y[i, n] = sum(k in A[i]: A[i, k] * d[k] * X[k, n])
    }""").scheduled(path="tiles")
    graph, d, x = Sparse(matrix(32, 24)), dense(24), dense(24, 16)
    assert scaled.bench(graph, d, x, device="sim")["counters"]["launches"] == 2
    assert (
        ops.spmm.scheduled(path="tiles").bench(graph, x, device="sim")["counters"]["launches"] == 1
    )
