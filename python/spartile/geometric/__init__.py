"""Graph layers with the names, arguments and state dicts of PyTorch Geometric.

docs/geometric.md is the manual.
"""

from spartile.geometric._accelerate import LayersLeftWarning, accelerate
from spartile.geometric._graphs import graph_of
from spartile.geometric.gat import GATConv, GATv2Conv
from spartile.geometric.gcn import GCNConv
from spartile.geometric.gin import GINConv, GINEConv
from spartile.geometric.pool import global_add_pool, global_max_pool, global_mean_pool, scatter
from spartile.geometric.rgcn import RGCNConv
from spartile.geometric.sage import SAGEConv
from spartile.geometric.transformer import TransformerConv

__all__ = [
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "GINConv",
    "GINEConv",
    "LayersLeftWarning",
    "RGCNConv",
    "SAGEConv",
    "TransformerConv",
    "accelerate",
    "global_add_pool",
    "global_max_pool",
    "global_mean_pool",
    "graph_of",
    "scatter",
]
