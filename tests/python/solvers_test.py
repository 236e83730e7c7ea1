"""Sparse products and sweeps against SciPy."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import spartile
from spartile import Sparse, ops
from support import assert_close, dense, edges, matrix


def as_dense(sparse):
    return scipy.sparse.csr_array(sparse.csr(), shape=sparse.shape).toarray()


@pytest.mark.usefixtures("device")
def test_a_product_of_two_matrices():
    a, b = matrix(13, 9, dtype=np.float64), matrix(9, 20, seed=1, dtype=np.float64)
    assert_close(as_dense(Sparse(a) @ Sparse(b)), (a @ b).toarray(), 1e-14)
    graph = Sparse(edges(), (13, 9))
    assert_close(as_dense(graph @ Sparse(b)), as_dense(graph) @ b, 1e-14)
    assert_close(as_dense(graph.T @ graph), as_dense(graph).T @ as_dense(graph))


@pytest.mark.usefixtures("device")
def test_a_pattern_that_is_left_out_is_derived_once():
    gram = spartile.compile("""
        op f(A: sparse f32[M, K], S: sparse[K, K] = product(transpose(A), A)) -> (C: f32 like S) {
          C[i, j] = sum(k in A[:, i] & A[:, j]: A[k, i] * A[k, j])
        }""")
    a = matrix()
    sparse = Sparse(a)
    pattern = sparse.T.product(sparse)
    for scale in 1, 3:
        values = gram(sparse.with_values(scale * a.data))
        assert_close(as_dense(pattern.with_values(values)), scale**2 * (a.T @ a).toarray())
    assert sparse.T.product(sparse)._pattern is pattern._pattern
    assert pattern._pattern.native().plan_count + sparse._pattern.native().plan_count > 0


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("types", ["f4 f8", "i8 i4", "i4 f8", "f8 c16", "c8 f8"])
def test_a_product_has_a_type_that_holds_both_factors(types):
    a, b = (scipy.sparse.csr_array(np.array([[4097]], type)) for type in types.split())
    values = (Sparse(a) @ b).values
    assert values.dtype == (a @ b).dtype and values[0] == 4097**2


def test_a_product_is_the_same_once_its_matches_are_kept():
    op = spartile.compile("""op f(A: sparse f32[M, M], x: f32[M, C]) -> (y: f32[C] like A) {
        y[i, j, c] = sum(k in A[:, j] & A[i]: A[i, k] * x[k, c] * A[k, j]) }""")
    x = dense(13, 5)
    for seed in 1, 2:
        graph = Sparse(edges(13, 13, 90, seed), (13, 13), dense(90))
        assert_close(op(graph, x), op(graph, x, device="reference"))
        for _ in range(2):
            assert_close(op(graph, x), op(graph, x, device="reference"))


def test_shapes_must_agree():
    with pytest.raises(spartile.InputError, match="13 by 9 cannot multiply one of 13 by 9"):
        Sparse(matrix()) @ Sparse(matrix())


@pytest.mark.usefixtures("device")
def test_a_triangular_solve():
    a = matrix(40, 40, dtype=np.float64) + 3 * scipy.sparse.eye_array(40)
    b = dense(40, dtype=np.float64)
    expected = scipy.sparse.linalg.spsolve_triangular(scipy.sparse.tril(a, format="csr"), b)
    assert_close(ops.triangular_solve(a, b), expected, 1e-13)
