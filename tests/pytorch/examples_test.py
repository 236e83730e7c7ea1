import re

import pytest

from support import ROOT, run_python


@pytest.mark.parametrize("name", ["gcn", "graph_attention"])
def test_training_finds_the_communities(name):
    output = run_python(ROOT / f"examples/python/{name}.py", "--device=cpu", "--nodes=400")
    assert float(re.search(r"test accuracy (\S+)", output)[1]) > 0.85


def test_two_ranks_match_one(monkeypatch, tmp_path):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("SPARTILE_CACHE_DIR", str(tmp_path))
    example = ROOT / "examples/python/sharded_spmm.py"
    output = run_python(example, "--device=sim", "--ranks=2", "--size=300")
    assert "2 ranks match one" in output
    shards = re.findall(r"shape=\((\d+), 300\), nnz=(\d+)", output)
    (fewer_rows, first), (more_rows, second) = sorted((int(a), int(b)) for a, b in shards)
    assert fewer_rows + more_rows == 300 and 3 * fewer_rows < more_rows
    assert abs(first - second) < 0.05 * first
