"""The convolution modules beside spconv's CPU build, with its state dicts."""

import copy
from types import SimpleNamespace

import pytest
import spconv.pytorch as spconv
import torch
from torch.testing import assert_close

import spartile.nn
from support import cloud

BOUNDS = [7, 8, 9]


@pytest.fixture(autouse=True)
def spconv_on_the_host(monkeypatch):
    # Its backward pass asks for a CUDA stream that it does not use, and its threads race.
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def unet(nn):
    return nn.SparseSequential(
        nn.SubMConv3d(4, 8, 3, indice_key="fine"),
        torch.nn.BatchNorm1d(8),
        torch.nn.Tanh(),
        nn.SparseConv3d(8, 8, 3, stride=2, padding=1, bias=False, indice_key="down"),
        nn.SubMConv3d(8, 6, 1),
        nn.SparseConv3d(6, 8, (2, 1, 2), stride=(2, 1, 2), indice_key="deeper"),
        nn.SparseInverseConv3d(8, 8, (2, 1, 2), indice_key="deeper", bias=False),
        nn.SparseInverseConv3d(8, 4, 3, indice_key="down"),
    )


def dilated(nn):
    return nn.SparseSequential(
        wide=nn.SubMConv3d(4, 8, (3, 1, 5), dilation=(2, 1, 1), bias=False),
        spread=nn.SparseConv3d(8, 5, (1, 3, 1), padding=(0, 2, 0), dilation=(1, 2, 1)),
        mix=nn.SparseConv3d(5, 4, 1),
    )


def pooled(nn):
    # spconv's CPU build takes the maximum with 0.
    return nn.SparseSequential(torch.nn.Softplus(), nn.SparseMaxPool3d(3, 2, 1))


def plane(nn):
    return nn.SparseSequential(nn.SubMConv2d(4, 8, 3), nn.SparseConv2d(8, 4, 2, 2))


@pytest.mark.parametrize("network", [unet, dilated, pooled, plane])
def test_outputs_and_gradients(device, network):
    bounds = BOUNDS[:2] if network is plane else BOUNDS
    indices = torch.from_numpy(cloud(60, bounds))
    x = torch.randn(60, 4, requires_grad=True)
    theirs, ours = network(spconv), copy.deepcopy(network(spartile.nn))
    ours.load_state_dict(theirs.state_dict())
    results = []
    for nn, model in (spconv, theirs), (spartile.nn, ours):
        y = model(nn.SparseConvTensor(x, indices, bounds, 2))
        gradients = torch.autograd.grad(y.dense().sin().sum(), [x, *model.parameters()])
        results.append((y.dense(), y.indices.unique(dim=0), gradients))
    assert_close(*results, rtol=1e-4, atol=1e-4)


def test_autocast_and_compile():
    indices, x = torch.from_numpy(cloud(60, BOUNDS)), torch.randn(60, 4)
    model = unet(spartile.nn)

    def features(x):
        return model(spartile.nn.SparseConvTensor(x, indices, BOUNDS, 2)).features

    expected = features(x)
    assert_close(torch.compile(features, backend="aot_eager")(x), expected)
    with torch.autocast("cpu", torch.float16):
        assert_close(features(x), expected.half(), rtol=0.01, atol=0.01)


def test_an_inverse_layer_needs_its_partner():
    x = spartile.nn.SparseConvTensor(torch.ones(60, 4), torch.from_numpy(cloud(60)), BOUNDS, 2)
    with pytest.raises(spartile.InputError, match="indice_key 'down'"):
        spartile.nn.SparseInverseConv3d(4, 4, 3, "down")(x)
