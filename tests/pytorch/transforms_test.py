"""`torch.func` and forward mode."""

import pytest
import torch
from operator_test import CASES, as_dense, graph, leaves
from torch import func
from torch.autograd import forward_ad, gradcheck
from torch.testing import assert_close

import spartile
from spartile import ops

pytestmark = pytest.mark.filterwarnings("ignore:Sparse", "ignore:.*torch.jit")
VALUES, X = (each.detach() for each in leaves(11, (4, 2)))
TRANSFORMS = {
    "grad": func.grad,
    "jacrev": func.jacrev,
    "jacfwd": func.jacfwd,
    "hessian": func.hessian,
    "forward twice": lambda f, at: func.jacfwd(func.jacfwd(f, at), at),
    "reverse over forward": lambda f, at: func.jacrev(func.jacfwd(f, at), at),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_match_a_dense_product(name):
    def results(matrix):
        return TRANSFORMS[name](lambda a, x: (matrix(a) @ x).tanh().sum(), (0, 1))(VALUES, X)

    expected = results(as_dense)
    assert_close(results(graph), expected)  # The pattern is made under the transform.
    assert_close(results(graph().with_values), expected)


@pytest.mark.parametrize("name", CASES)
def test_tangents_match_differences(name):
    function, inputs = CASES[name]
    assert gradcheck(
        function, inputs, check_forward_ad=True, check_backward_ad=False, fast_mode=True
    )


@pytest.mark.parametrize("name", CASES)
def test_gradients_for_each_sample(name):
    function, inputs = CASES[name]

    def loss(*inputs):
        return function(*inputs).abs().square().sum()

    last = len(inputs) - 1
    batch = torch.stack([inputs[last], 2 * inputs[last]], dim=1).detach()
    found = func.vmap(func.grad(loss, last), (*[None] * last, 1))(*inputs[:last], batch)
    for gradient, sample in zip(found, batch.requires_grad_().unbind(1), strict=True):
        assert_close(gradient, torch.autograd.grad(loss(*inputs[:last], sample), sample)[0])


def test_second_derivatives_of_attention():
    function, (q, k, v) = CASES["attention"]

    def loss(k):
        return function(q, k, v).square().sum()

    expected = torch.autograd.functional.hessian(loss, k)
    assert_close(func.hessian(loss)(k), expected)
    assert_close(func.jacfwd(func.jacfwd(loss))(k), expected)


def test_dual_tensors(device):
    with forward_ad.dual_level():
        product = ops.spmm(graph(VALUES), forward_ad.make_dual(X, 2 * X))
        assert_close(forward_ad.unpack_dual(product).tangent, as_dense(VALUES) @ (2 * X))


def test_outputs_that_are_integers_or_unused():
    op = spartile.compile("""
        op three(scale: f32, x: f32[N]) -> (y: f32[N], best: i32, total: f32) {
          y[n] = scale * x[n] * x[n]
          best = argmax(n: x[n])
          total = sum(n: x[n])
        }""")
    scale, x = torch.tensor(2.0), torch.tensor([1.0, 3, 2])
    assert func.vmap(lambda x: op(scale, x)[1])(torch.stack([x, -x])).tolist() == [1, 0]
    for jacobian in func.jacfwd, func.jacrev:
        assert_close(jacobian(lambda x: op(scale, x)[0])(x), torch.diag(4 * x))
        assert_close(jacobian(lambda scale: op(scale, x)[0])(scale), x * x)


def test_an_empty_batch():
    assert func.vmap(lambda x: graph() @ x)(torch.ones(0, 4, 2)).shape == (0, 5, 2)


def test_autograds_own_batching_is_refused():
    square = spartile.compile("op f(x: f32[N]) -> (y: f32[N]) { y[n] = x[n] * x[n] }")
    with pytest.raises(spartile.InputError, match="use jacrev"):
        torch.autograd.functional.jacobian(square, torch.ones(3), vectorize=True)
