"""Where patterns come from, and when they are planned."""

import numpy as np
import pytest
import scipy.sparse

import spartile
from spartile import InputError, Sparse, _calls, _native, ops
from support import assert_close, dense, edges, matrix

WEIGH = spartile.compile("""
    op weigh(G: sparse f32[M, K], E: f32[N] like G, X: f32[K, N])
        -> (Y: f32[M, N], message: f32[N] like G, inout seen: f32 like G) {
      message[i, k, n] = G[i, k] * E[i, k, n] * X[k, n]
      Y[i, n] = sum(k in G[i]: message[i, k, n])
      seen[i, k] = seen[i, k] + i
    }""")


def path_of(graph, width=8):
    return ops.spmm.explain(graph, dense(graph.shape[1], width))["schedule"]["path"]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "bsr"])
def test_scipy_formats(form):
    a, x = matrix(), dense(9, 8)
    for source in a.asformat(form), scipy.sparse.csr_matrix(a).asformat(form):
        assert_close(ops.spmm(Sparse(source), x), a @ x)


def test_scipy_may_sort_its_matrix_afterwards():
    a = scipy.sparse.csr_array((np.float32([1, 2]), [1, 0], [0, 2]), shape=(1, 2))
    graph = Sparse(a)
    ops.spmm(graph, dense(2, 1))
    a.sort_indices()
    assert_close(ops.spmm(graph, dense(2, 1)), a @ dense(2, 1))


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_edges_keep_their_order(device, reuse, seed):
    edge_index = edges(seed=seed).astype([np.int64, np.int32][seed % 2])
    senders, receivers = edge_index
    weights, features, x, seen = dense(40), dense(40, 4), dense(9, 4), dense(40, seed=5)
    expected_seen = seen + receivers
    y, message, _ = WEIGH(Sparse(edge_index, (13, 9), weights, reuse=reuse), features, x, seen)
    assert_close(message, weights[:, None] * features * x[senders])
    expected = np.zeros((13, 4))
    np.add.at(expected, receivers, message)
    assert_close(y, expected)
    assert_close(seen, expected_seen)


def test_other_values_share_the_plan():
    a, x = matrix(), dense(9, 8)
    graph = Sparse(a)
    twice = graph.with_values(2 * a.data)
    with spartile.configure(device="sim"):
        assert_close(ops.spmm(twice, x), 2 * ops.spmm(graph, x))
        assert ops.spmm.explain(twice, x)["plan_ms"] == ops.spmm.explain(graph, x)["plan_ms"]


def test_a_pattern_is_planned_once_it_is_reused():
    with spartile.configure(device="sim"):
        assert path_of(Sparse(matrix())) != "dynamic"
        assert path_of(Sparse(edges(), (13, 9), reuse=True)) != "dynamic"
        graph, never = Sparse(edges(), (13, 9)), Sparse(edges(), (13, 9), reuse=False)
        first = ops.spmm(graph, dense(9, 8))
        assert path_of(graph) == "dynamic"
        for _ in range(64):
            assert_close(ops.spmm(graph, dense(9, 8)), first)
            ops.spmm(never, dense(9, 8))
        assert path_of(graph) != "dynamic"
        assert path_of(never) == "dynamic"


def test_mini_batches_share_a_plan(device, monkeypatch):
    """Its spec asks for `tiles`, which a single-use pattern overrides."""
    bias, plans = dense(8), _native.PlanCache()
    monkeypatch.setattr(_calls, "_pattern_plans", plans)
    for seed, (rows, columns, count) in enumerate([(13, 9, 40), (50, 64, 7), (2, 30, 64)]):
        edge_index, x = edges(rows, columns, count, seed), dense(columns, 8)
        a = scipy.sparse.coo_array((np.ones(count), edge_index[::-1]), shape=(rows, columns))
        graph = Sparse(edge_index, (rows, columns), reuse=False)
        assert_close(ops.gcn(graph, x, bias), np.maximum(a @ x + bias, 0))
    assert plans.plan_count == 1


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: Sparse(edges()), "needs a shape"),
        (lambda: Sparse(edges(), 13), r"\(rows, columns\)"),
        (lambda: Sparse(edges(), (-1, 9)), "outside 0"),
        (lambda: Sparse(edges(), (9, 13)), r"edge_index\[1\] must lie"),
        (lambda: Sparse(edges() - 1, (13, 9)), r"edge_index\[0\] must lie"),
        (lambda: Sparse(edges().T, (13, 9)), r"\(2, edges\)"),
        (lambda: Sparse(edges() / 1, (13, 9)), "int32 or int64"),
        (lambda: Sparse(edges(), (13, 9), dense(41)), "40 entries"),
        (lambda: Sparse(matrix(), (9, 13)), r"shape \(13, 9\)"),
        (lambda: Sparse("graph.mtx"), "must be an array"),
        (lambda: Sparse.from_csr(np.arange(3), np.arange(2), (3, 3)), "need 4 offsets"),
        (lambda: WEIGH(Sparse(edges(), (13, 9)), dense(41, 4), dense(9, 4), dense(40)), "40 edges"),
    ],
)
def test_bad_sources(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("reuse", [True, False])
def test_a_bad_pattern_is_refused_and_the_next_runs(device, reuse):
    offsets, x = np.array([0, 1, 2]), dense(3, 8)
    with pytest.raises(InputError, match="column"):
        ops.spmm(Sparse.from_csr(offsets, np.array([0, 3]), (2, 3), reuse=reuse), x)
    assert_close(
        ops.spmm(Sparse.from_csr(offsets, np.array([0, 2]), (2, 3), reuse=reuse), x), x[::2]
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_products(device, form):
    source = matrix().asformat(form)
    a, expected = Sparse(source), source.toarray()
    for x in dense(9), dense(9, 4), dense(2, 9, 4):
        assert_close(a @ x, expected @ x)
    for x in dense(13), dense(4, 13), dense(2, 4, 13):
        assert_close(x @ a, x @ expected)
    assert_close(a.T @ dense(13, 4), expected.T @ dense(13, 4))
    assert_close(a.T.T @ dense(9, 4), expected @ dense(9, 4))


def test_products_refuse_what_does_not_fit():
    a = Sparse(matrix())
    with pytest.raises(InputError, match=r"needs 9 elements along axis -2.*\(13, 4\)"):
        a @ dense(13, 4)
    with pytest.raises(InputError, match="must be an array, and not a list"):
        a @ [1, 2]


def test_a_transpose_shares_values_in_their_order():
    index, values = edges(), dense(40)
    a, flipped = Sparse(index, (13, 9), values), Sparse(index[::-1], (9, 13), values)
    transpose = a.T
    values *= 2
    assert transpose.shape == (9, 13) and transpose.values is values
    assert_close(transpose @ dense(13, 2), flipped @ dense(13, 2))
    sampled = [ops.sddmm(each, dense(9, 3), dense(13, 3)) for each in (transpose, flipped)]
    assert_close(*sampled)
    assert a.with_values(None).T._pattern is transpose._pattern


def test_a_transpose_reverses_a_graph():
    chain = np.array([[0, 1], [1, 2]])
    for a in Sparse(chain, (3, 3)), Sparse(scipy.sparse.csr_array(([1.0, 1], chain), (3, 3))):
        assert ops.shortest_paths(a, 0).tolist() == [0, 1, 2]
        assert ops.shortest_paths(a.T, 2).tolist() == [2, 1, 0]
