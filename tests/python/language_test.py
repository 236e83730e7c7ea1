"""Subscripts, functions and reductions against NumPy and SciPy, which share no code with us."""

import re

import numpy as np
import pytest
import scipy.special

import spartile
from support import ROOT, assert_close, dense, edges, run_python

FUNCTIONS = {
    "erf(x)": scipy.special.erf,
    "erfc(x)": scipy.special.erfc,
    "floor(x)": np.floor,
    "ceil(x)": np.ceil,
    "round(x)": np.round,
    "sign(x)": np.sign,
    "log1p(x)": np.log1p,
    "expm1(x)": np.expm1,
    "rsqrt(x)": lambda x: 1 / np.sqrt(x),
    "asin(x)": np.arcsin,
    "acos(x)": np.arccos,
    "atan2(x, -2)": lambda x: np.arctan2(x, -2),
    "x % -2": lambda x: x % -2,
    "silu(x)": lambda x: x * scipy.special.expit(x),
    "gelu(x)": lambda x: x * scipy.special.ndtr(x),
    "elu(x)": lambda x: np.where(x > 0, x, np.expm1(x)),
    "softplus(x)": lambda x: np.logaddexp(x, 0),
}


@pytest.fixture(params=["reference", "cpu", "sim"])
def device(request):
    with spartile.configure(device=request.param):
        yield


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_functions(device, type):
    outputs = ", ".join(f"y{at}: {type}[N]" for at in range(len(FUNCTIONS)))
    definitions = "\n".join(f"fn g{at}(x) = {text}" for at, text in enumerate(FUNCTIONS))
    body = "\n".join(f"y{at}[n] = g{at}(v[n])" for at in range(len(FUNCTIONS)))
    op = spartile.compile(f"{definitions} op f(v: {type}[N]) -> ({outputs}) {{ {body} }}")
    x = np.array([0, 1e-9, 0.5, -0.5, 1, 1.5, 2.5, -3.25, 30, -80, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        for (text, exact), y in zip(
            FUNCTIONS.items(), op(x.astype(f"float{type[1:]}")), strict=True
        ):
            tolerance = 2e-6 if type == "f32" else 1e-13
            np.testing.assert_allclose(y, exact(x), rtol=tolerance, atol=1e-30, err_msg=text)


def test_complex_roots_and_logarithms_keep_their_side_of_the_cut(device):
    op = spartile.compile(
        "op f(z: c64[N]) -> (r: c64[N], l: c64[N]) { r[n] = sqrt(z[n]) l[n] = log(z[n]) }"
    )
    z = np.complex64([complex(-4, 0.0), complex(-4, -0.0), 3 - 4j, -1e20 + 1j, 1e-30j])
    for result, exact in zip(op(z), (np.sqrt(z), np.log(z)), strict=True):
        assert_close(result, exact)


def test_reductions_at_their_edges(device):
    op = spartile.compile("""op f(x: f32[M, N])
        -> (e: f32[M], p: f32[M], most: i64[M], least: i32[M]) {
      e[m] = logsumexp(n: x[m, n])  p[m] = prod(n: x[m, n])
      most[m] = argmax(n: x[m, n])  least[m] = argmin(n: x[m, n]) }""")
    inf, nan = np.inf, np.nan
    x = np.float32(
        [[3e38, 1, 3e38], [-inf, -inf, -inf], [1, inf, inf], [2, nan, nan], [0, -0.0, -2]]
    )
    with np.errstate(all="ignore"):
        exact = scipy.special.logsumexp(x.astype(float), 1), x.prod(1), x.argmax(1), x.argmin(1)
    for result, wanted in zip(op(x), exact, strict=True):
        assert_close(result, wanted)
    assert [y.tolist() for y in op(np.zeros((1, 0), np.float32))] == [[-inf], [1], [-1], [-1]]


def test_a_tie_goes_to_the_first_edge_as_given(device):
    op = spartile.compile("""op f(G: sparse[M, K], x: f32[M]) -> (first: i32[K]) {
      first[k] = argmax(i in G[:, k]: x[i]) }""")
    sources, targets = index = edges()
    first = op(spartile.Sparse(index, shape=(13, 9)), np.ones(13, np.float32))
    assert first.tolist() == [targets[sources == k][0] for k in range(9)]


def test_integers_divide_as_in_python(device):
    op = spartile.compile("""op f(a: i64[N], b: i32[M], t: f32[K])
        -> (q: i64[N, M], r: i64[N, M], odd: bool[N], y: f32[M]) {
      q[n, m] = floor_divide(a[n], b[m])  r[n, m] = a[n] % b[m]
      odd[n] = a[n] % 2  y[m] = t[(b[m] / 2) % K] }""")
    a, b = np.int64([7, -7, 0, 2**62 + 1, -(2**31)]), np.int32([2, -2, -1, 7, 0, -(2**31)])
    q, r, odd, y = op(a, b, np.float32([0, 1, 2]))
    with np.errstate(divide="ignore"):
        assert np.array_equal(q, a[:, None] // b) and np.array_equal(r, a[:, None] % b)
    assert odd.dtype == bool and np.array_equal(odd, a % 2) and np.array_equal(y, b // 2 % 3)


@pytest.mark.parametrize("position", [np.nan, np.inf, -1e30, 4.0, -0.5])
def test_a_position_outside_its_table_is_an_error(device, position):
    op = spartile.compile(
        "op f(x: f32[N], table: f32[V]) -> (y: f32[N]) { y[n] = table[floor(x[n])] }"
    )
    with pytest.raises(spartile.Error, match="subscript 1 of 'table'"):
        op(np.float32([3.5, position]), dense(4))


def test_a_bag_and_its_gradient(device):
    ids = np.random.default_rng(0).integers(0, 9, (6, 8))[:, ::2]
    weight, table, seed = dense(6, 4), dense(9, 5), dense(6, 5)
    bag = spartile.ops.embedding_bag
    assert_close(bag(ids, weight, table), np.einsum("bl,blc->bc", weight, table[ids]))
    exact = np.zeros_like(table)
    np.add.at(exact, ids, weight[..., None] * seed[:, None])
    assert_close(bag.gradient("E")(ids.astype(np.int32), weight, table, seed), exact)


def test_particle_mesh_ewald_matches_a_direct_sum():
    output = run_python(ROOT / "examples/python/ewald.py")
    assert float(re.search(r"by (\S+)\.$", output)[1]) < 1e-4


def test_a_range_beside_a_pattern_that_is_used_once():
    op = spartile.compile(
        """op f(A: sparse[N, N], x: f32[N]) -> (y: f32[N]) {
        y[i] = sum(j in A[i]: x[j]) + sum(j in i - 1 .. i + 2: x[j]) }""",
        device="sim",
    )
    for count in 9, 12:
        x, ends = dense(count), edges(count, count)
        expected = np.convolve(x, [1, 1, 1], "same") + np.bincount(ends[1], x[ends[0]], count)
        assert_close(op(spartile.Sparse(ends, (count, count), reuse=False), x), expected)
