"""Frames of voxels."""

import itertools

import numpy as np
import pytest

from spartile import InputError, Voxels, _voxel_buffers, compile, ops, voxelize
from support import assert_close, cloud, dense


def convolved(sources, targets, x, w, stride):
    """With a window of 3 and a padding of 1."""
    row_of = {tuple(voxel): row for row, voxel in enumerate(sources.tolist())}
    y = np.zeros((len(targets), len(w)))
    for at, (batch, *place) in enumerate(targets):
        for tap, offset in enumerate(itertools.product((-1, 0, 1), repeat=3)):
            if (row := row_of.get((batch, *(np.multiply(place, stride) + offset)))) is not None:
                y[at] += w[:, tap] @ x[row]
    return y


def test_frames_share_a_buffer_and_a_plan(device):
    _voxel_buffers._shared_buffer.cache_clear()
    w = dense(8, 27, 8)
    clouds = [cloud(count, seed=count) for count in (40, 55, 0)]
    frames = [Voxels(each) for each in clouds]
    for at in 0, 1, 0, 2, 1:
        x = dense(len(frames[at]), 8)
        expected = convolved(clouds[at], clouds[at], x, w, 1)
        assert_close(ops.submanifold_conv(frames[at], x, w), expected)
    [buffer] = {buffer for frame in frames for buffer in frame._topology.buffers.values()}
    assert buffer.plans.plan_count == 1


def test_derived_voxels_that_no_frame_uses_are_dropped(device):
    _voxel_buffers._shared_buffer.cache_clear()
    first = Voxels(cloud(20))
    first.transposed(3, stride=2)
    for seed in range(20):
        Voxels(cloud(20, seed=seed)).strided(2, stride=2)
    [buffer] = first._topology.buffers.values()
    assert [windows[0][-1] for windows in buffer._voxels if windows] == [0]
    assert len(first.transposed(3, stride=2)) > 20


def test_strided_voxels_outgrow_their_capacity(device):
    w = dense(8, 27, 8)
    for count in 5, 60, 5:
        fine, x = Voxels(cloud(count, (20, 20, 21)), (20, 20, 21)), dense(count, 8)
        coarse = fine.strided(3, stride=2, padding=1)
        assert coarse.bounds == (10, 10, 11)
        reached = {
            (batch, *((place + offset) // 2))
            for batch, place in zip(fine.coordinates[:, 0], fine.coordinates[:, 1:], strict=True)
            for offset in itertools.product((0, 1), repeat=3)
            if ((place + offset) // 2 < coarse.bounds).all()
        }
        assert sorted(map(tuple, coarse.coordinates)) == sorted(reached)
        expected = convolved(fine.coordinates, coarse.coordinates, x, w, 2)
        assert_close(ops.strided_conv(fine, coarse, x, w), expected)


def test_bad_voxels(device):
    x, w = dense(40, 8), dense(8, 27, 8)
    repeated, far = cloud(), cloud().astype(np.int64)
    repeated[7], far[3, 1] = repeated[2], 2**32
    with pytest.raises(InputError, match="duplicate"):
        ops.submanifold_conv(repeated, x, w)
    with pytest.raises(InputError, match="out of range"):
        Voxels(far).strided(2, 2)
    with pytest.raises(InputError, match="3 or 4"):
        Voxels(cloud()[:, :2])

    fine = Voxels(cloud())
    with pytest.raises(InputError, match="'X' has the shape .*40"):
        ops.strided_conv(fine, fine.strided(3, 2), dense(41, 8), w)
    with pytest.raises(InputError, match=r"must come from P.strided"):
        ops.strided_conv(fine, Voxels(cloud()).strided(3, 2), x, w)
    with pytest.raises(InputError, match="was made with"):
        ops.strided_conv(fine, fine.strided(3, (2, 2, 1)), x, w)
    assert_close(ops.submanifold_conv(fine, x, w), convolved(cloud(), cloud(), x, w, 1))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64])
def test_voxelize(device, dtype):
    points = np.array([[9, 1, 1, 7], [-3, 0, 0, 7], [8, 0, 1, 7], [8, 0, 1, 7]], dtype)
    voxels, rows = voxelize(points, (2, 2, 4), batch=np.array([0, 0, 0, 1]))
    assert voxels.coordinates.tolist() == [[0, 4, 0, 0], [0, -2, 0, 0], [1, 4, 0, 0]]
    assert rows.tolist() == [0, 1, 0, 2]
    voxels, others = voxelize(np.asfortranarray(points), 2, origin=(2, 0, 0), bounds=5)
    assert (voxels.coordinates.tolist(), voxels.bounds) == ([[0, 3, 0, 0]], (5, 5, 5))
    assert (others.tolist(), rows.tolist()) == ([0, -1, 0, 0], [0, 1, 0, 2])
    assert [len(part) for part in voxelize(points[:0], 1)] == [0, 0]


def test_voxelize_keeps_the_precision_of_map_coordinates(device):
    points = np.array([[5e6 + 0.01, 0, 0], [5e6 + 0.06, 0, 0], [np.nan, 0, 0]])
    assert voxelize(points, 0.05)[1].tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size is above 0"),
        ({"size": (1, 1)}, "one number or three"),
        ({"size": 1, "origin": np.nan}, "origin is finite"),
        ({"size": 1, "batch": np.array([0])}, "batch is int32 or int64 of"),
        ({"size": 1, "batch": np.array([0, -1])}, "a batch is from 0"),
    ],
)
def test_voxelize_refuses(options, message):
    with pytest.raises(InputError, match=message):
        voxelize(np.zeros((2, 3)), **options)


def test_transposed_voxels(device):
    op = compile("""op up(P: voxels[V], Q: voxels[U] = transposed(P, size = K, stride = 1),
                          X: f32[V]) -> (Y: f32[U]) { Y[q] = sum(u in window(Q, q): X[u]) }""")
    voxels = Voxels(np.array([[0, 0, 0], [0, 0, 1]]))
    x = np.float32([1, 10])
    assert op(voxels, voxels.transposed(2), x).tolist() == [1, 11] * 4 + [10] * 4
    with pytest.raises(InputError, match=r"must come from P\.transposed"):
        op(voxels, voxels.strided(2), x)
    with pytest.raises(InputError, match="outputs out of range"):
        Voxels(np.array([[2**29, 0, 0]])).transposed(2, 2)
