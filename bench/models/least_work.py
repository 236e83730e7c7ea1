"""The least work that each op of models.spt needs, for an algorithm that knows no more than we do.

It reads each parameter once and writes each output once, and gathers one row for each entry from
each operand that it must. Intermediates are free, except those that are gathered.
"""

from dataclasses import dataclass

V, DEGREE = 32768, 16
EXTENTS = {"V": V, "C": 64, "F": 64, "K": 16, "H": 4, "D": 16}
C, F, K, H, D = (EXTENTS[name] for name in "CFKHD")
E = V * DEGREE
ROUTED = 2 * V  # Each token goes to two experts.
EXPERTS = 8

# What a multiply-add costs tensor cores, by its operands' types. An f32 is two parts of TF32, which
# runs at half the rate.
SHORT, MIXED, LONG = 1, 4, 6
SECTOR = 32  # No gather moves less.
SERIES = 10  # The operations of an exp, a sigmoid or the like.


@dataclass(frozen=True)
class Least:
    bytes: float
    operations: float = 0  # On CUDA cores. A multiply-add is one.
    products: float = 0  # Multiply-adds on tensor cores, each times its cost.
    # A gradient does the op's work once for each side of a product, and once more if it must first
    # compute the op's intermediates again.
    passes: int = 3


ROWS = 2 * V * C  # The bytes of one 16-bit feature matrix.
GATHER = E * (4 + 2 * C)
WIDE_GATHER = E * (4 + 4 * C)  # Of an intermediate, which is f32.
LAYER = V * C * F
EDGE_LAYER = E * C * F

LEAST = {
    "gcn": Least(GATHER + ROWS, E * C, LAYER * MIXED),
    "gcn_flat": Least(GATHER + ROWS + E * SECTOR, E * C, LAYER * MIXED),
    "sage": Least(GATHER + 2 * ROWS, E * C, LAYER * (MIXED + SHORT)),
    "sage_pool": Least(WIDE_GATHER + 2 * ROWS, E * C, LAYER * SHORT),
    "gin": Least(GATHER + 2 * ROWS, E * C, 2 * LAYER * MIXED),
    "gine": Least(GATHER + 2 * E * K + 2 * ROWS, 3 * E * C, E * K * C * SHORT),
    "gat": Least(GATHER + E * SECTOR + 2 * ROWS, E * (C + H * SERIES)),
    "transformer": Least(2 * WIDE_GATHER + 2 * ROWS, 2 * E * C, 3 * LAYER * SHORT),
    "edge_conv": Least(GATHER + 2 * ROWS, 3 * E * C, EDGE_LAYER * MIXED),
    "point_net": Least(WIDE_GATHER + E * SECTOR + 2 * ROWS, 6 * E * C, EDGE_LAYER * MIXED),
    "egnn": Least(GATHER + E * SECTOR + 2 * ROWS, 6 * E * C, EDGE_LAYER * MIXED),
    "schnet": Least(GATHER + 4 * E + ROWS, E * (C + K * SERIES), E * K * C * MIXED),
    "cgcnn": Least(GATHER + 2 * E * K + 2 * ROWS, E * C * (4 + SERIES), 2 * E * K * C * SHORT),
    "gated_gcn": Least(2 * GATHER + 2 * ROWS, E * C * (3 + SERIES)),
    "mesh_graph_net": Least(WIDE_GATHER + 4 * E * C, 4 * E * C, EDGE_LAYER * (SHORT + MIXED)),
    "kpconv": Least(GATHER + E * SECTOR + ROWS, E * K * (9 + SERIES), K * (E * C + LAYER) * MIXED),
    "pna": Least(GATHER + 4 * ROWS, 4 * E * C),
    "appnp": Least(GATHER + 2 * WIDE_GATHER + 2 * ROWS, 3 * E * C),
    "sgc": Least(GATHER + WIDE_GATHER + ROWS, 2 * E * C, LAYER * MIXED),
    "hypergraph": Least(GATHER + WIDE_GATHER + ROWS, 2 * E * C, passes=2),
    "activated": Least(WIDE_GATHER + 2 * ROWS, E * C + 3 * V * C * SERIES, passes=2),
    "experts": Least(ROUTED * 2 * C + ROWS, ROUTED * C, ROUTED * C * F * (SHORT + MIXED)),
    "pruned": Least(GATHER + 2 * ROWS, E * C, passes=2),
    "low_rank": Least(2 * ROWS, 0, LAYER * MIXED / 2, passes=2),
    "linear_attention": Least(4 * ROWS, 2 * V * C, LAYER * (SHORT + MIXED)),
    "layer_norm": Least(2 * ROWS, 6 * V * C, passes=2),
    "batch_norm": Least(3 * ROWS, 5 * V * C, passes=2),
    "gram": Least(8 * V * D, 0, V * D * D * LONG, passes=2),
    "rayleigh": Least(E * (8 + 4 * D) + 4 * V * D, E * D, V * D * D * LONG),
    "block_update": Least(12 * V * D, V * D, V * D * D * LONG, passes=2),
    "als": Least(E * (8 + 4 * D) + 4 * V * D * D, E * D, E * D * D * LONG, passes=2),
    "factorisation": Least(WIDE_GATHER + 2 * ROWS, E * C),
    "dirichlet": Least(WIDE_GATHER + 2 * ROWS, 2 * E * C),
    "page_rank": Least(E * (4 + SECTOR), E, passes=1),
    "jacobi": Least(E * (8 + SECTOR), 3 * E),
    "sinkhorn": Least(2 * E * (8 + SECTOR), 2 * E * SERIES),
    "forces": Least(E * (4 + SECTOR), 20 * E, passes=2),
}
