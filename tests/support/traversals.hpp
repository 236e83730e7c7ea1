// Every form of `relax`, for each device to run on a ragged graph.
#pragma once

#include "tests/support/ops.hpp"

namespace spartile::test {

inline Op relax_op(const std::string& body) {
  return parse("op f(G: sparse f32[V, V], w: f32[V, S]) -> (" + body).op();
}

inline const std::string levelling_cycle =
    "d: f32[V], p: i32[V]) { d[v] = where(v == 0, 9, inf) "
    "relax d[v], p[v] = min(u in G[:, v]: max(d[u] - 1, 6)) }";

// NOLINTBEGIN(bugprone-suspicious-missing-comma): most bodies take two lines.
inline const std::vector<std::string> relax_bodies{
    // Along rows, in another type, and from many sources with the vertex on either axis.
    "d: f64[V]) { d[v] = where(v == 3, 0, inf) relax d[v] = min(u in G[v]: d[u] + abs(G[v, u])) "
    "}",
    "d: f32[V, S]) { d[v, s] = where(v == 7 * s, 0, inf) "
    "relax d[v, s] = min(u in G[:, v]: d[u, s] + abs(G[u, v] * w[v, s])) }",
    "d: i32[S, V]) { d[s, v] = where(v == s, 99, -inf) "
    "relax d[s, v] = max(u in G[v]: d[s, u] - s - 1) }",
    "d: f16[V]) { d[v] = v == 1 relax d[v] = max(u in G[:, v]: d[u] * sigmoid(G[u, v])) }",
    "inout d: f32[V]) { relax d[v] = min(u in G[:, v]: d[u] + sum(s: abs(w[u, s] - w[v, s]))) }",
    // A `let` that is relaxed, and one that must keep the value from before.
    "y: f32[V]) { let d[v < V] = where(v == 0, 0, inf) let before[v] = min(d[v], 5) "
    "relax d[v] = min(u in G[:, v]: d[u] + abs(G[u, v])) y[v] = d[v] + before[v] }",
    "d: i32[V]) { let e[v < V] = v relax e[v] = max(u in G[v]: e[u]) "
    "relax e[v] = max(u in G[:, v]: e[u]) d[v] = e[v] }",
    // Both ways at once, each with a message of its own.
    "d: f32[V, S]) { d[v, s] = where(v == s, 0, inf) relax d[v, s] = min(min(u in G[v]: "
    "d[u, s] + abs(G[v, u])), min(u in G[:, v]: d[u, s] + 2 * abs(G[u, v]))) }",
    // Thresholds, and factors whose signs only the values show.
    "d: f32[V]) { d[v] = where(v == 0, 0, inf) "
    "relax d[v] = min(u in G[:, v]: where(d[u] < 1, d[u] + abs(G[u, v]), inf)) }",
    "d: f32[V]) { d[v] = v == 0 relax d[v] = max(u in G[:, v]: where(G[u, v] > 0, "
    "min(d[u], mean(s: d[u] * min(G[u, v], 0.5) / (1 + abs(w[u, s])))), 0)) }",
    // Edges that gain, but in no cycle; and a NaN, which spreads.
    "d: f32[V]) { d[v] = 0 relax d[v] = min(u in G[:, v]: where(u < v, d[u] + G[u, v], inf)) }",
    "d: f32[V]) { d[v] = log(v - 0.5) relax d[v] = max(u in G[:, v]: d[u] - 1) }",
    // Levels: masked, both ways, in a batch, from unlike starts, and with a step that is no sum.
    "d: i32[V]) { d[v] = where(v < 9, 0, inf) "
    "relax d[v] = min(u in G[:, v]: where(G[u, v] > -0.5, d[u] + 1, inf)) }",
    "d: i32[V, S]) { d[v, s] = where(v == s, 0, inf) "
    "relax d[v, s] = min(min(u in G[:, v]: d[u, s] + 2), min(u in G[v]: d[u, s] + 2)) }",
    "d: i32[V]) { d[v] = where(v < 9, v, inf) relax d[v] = min(u in G[:, v]: d[u] + 1) }",
    "d: f32[V]) { d[v] = where(v < 9, 64, -inf) relax d[v] = max(u in G[v]: d[u] / 2) }",
    // Components: of a batch of values, some of which send nothing, and of the edges that a mask
    // leaves.
    "d: f32[V, S]) { d[v, s] = where(w[v, s] > 0.9, w[v, s], -inf) "
    "relax d[v, s] = max(max(u in G[v]: d[u, s]), max(u in G[:, v]: d[u, s])) }",
    "d: i32[V]) { d[v] = v relax d[v] = min(min(u in G[v]: where(G[v, u] > 0.8, d[u], inf)), "
    "min(u in G[:, v]: where(G[u, v] > 0.7, d[u], inf))) }",
    // Parents: with ties, edges of length 0 and negative ones, in a narrow type, and both ways.
    "d: f16[V], p: i32[V]) { d[v] = where(v == 3, 0, inf) "
    "relax d[v], p[v] = min(u in G[:, v]: d[u] + relu(G[u, v])) }",
    "d: f32[V], p: i32[V]) { d[v] = 0 "
    "relax d[v], p[v] = min(u in G[:, v]: where(u < v, d[u] + where(G[u, v] < 0, -1, 1), inf)) }",
    "d: i32[S, V], p: i32[S, V]) { d[s, v] = where(s == 0, v, -v) "
    "relax d[s, v], p[s, v] = max(max(u in G[v]: d[s, u]), max(u in G[:, v]: d[s, u])) }"};
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace spartile::test
