// Times or counts a workload's kernels, under the planner's choice and under each forced path.
#include "bench/support/gpu.hpp"

namespace spartile::bench {
namespace {

// Unfused attention. The scores are outputs, which forces them to be stored. On the rows path, the
// second form takes three launches.
constexpr const char* unfused_attention = R"(
op stored_weights<T>(G: sparse[M, L], Q: T[M, H, D], K: T[L, H, D], V: T[L, H, D])
    -> (score: f32[H] like G, weight: T[H] like G, O: T[M, H, D]) {
  score[i, j, h] = sum(d: Q[i, h, d] * K[j, h, d]) / sqrt(D)
  weight[i, j, h] = softmax(score[i, j, h])
  O[i, h, d] = sum(j in G[i]: weight[i, j, h] * V[j, h, d])
}
op stored_peaks<T>(G: sparse[M, L], Q: T[M, H, D], K: T[L, H, D], V: T[L, H, D])
    -> (score: f32[H] like G, O: T[M, H, D]) {
  score[i, j, h] = sum(d: Q[i, h, d] * K[j, h, d]) / sqrt(D)
  let peak[i, h] = max(j in G[i]: score[i, j, h])
  let weight[i, j in G[i], h] = exp(score[i, j, h] - peak[i, h])
  O[i, h, d] = sum(j in G[i]: weight[i, j, h] * V[j, h, d]) / sum(j in G[i]: weight[i, j, h], empty = 1)
})";

std::vector<std::string> every_path(const Workload& workload, bool with_warpgroups) {
  if (workload.op.name() == "spgemm") return {"auto", "matches=merged"};
  if (workload.op.name() == "triangular_solve") return {"auto", "team=4", "team=32"};
  std::vector<std::string> schedules{"auto", "path=rows", "path=dynamic"};
  const bool is_spmm = workload.op.name() == "spmm";
  if (workload.type != ScalarType::f64) {
    schedules.emplace_back("path=tiles,tile=16x16");
    if (is_spmm) schedules.emplace_back("path=tiles,tile=8x16");
  }
  if (is_spmm) schedules.emplace_back("path=segments");
  if (with_warpgroups && is_spmm && size_of(workload.type) == 2) {
    schedules.insert(schedules.end(), {"mma=warpgroup,tile=64x64", "mma=warpgroup,tile=128x64"});
  }
  return schedules;
}

std::vector<Variant> plan_workload(const Runtime& runtime, const Workload& workload,
                                   const std::vector<std::string>& schedules) {
  const DeviceInfo& device = runtime.device();
  const bool with_warpgroups = device.device == Device::cuda && device.architecture == 90;
  return plan_variants(runtime, workload.op, workload.bindings,
                       schedules.empty() ? every_path(workload, with_warpgroups) : schedules);
}

bool is_right(const Workload& workload, const Bench& bench) {
  const Layout layout = workload.op.layouts(workload.bindings).at(workload.output);
  return workload.is_right(download(bench, workload.output, layout));
}

}  // namespace

void time_kernels(const Workload& workload, const std::vector<std::string>& schedules) {
  const Runtime gpu;
  const harness::DeviceTensors tensors(gpu, workload.op, workload.bindings, workload.inputs);
  Bench bench(gpu, workload.op, workload.bindings, tensors.inputs());
  std::vector<Variant> variants = plan_workload(gpu, workload, schedules);
  const bool is_attention = workload.op.name() == "attention";
  std::vector<std::pair<Op, Plan>> unfused;
  for (const Op& op : is_attention ? parse(unfused_attention).ops() : std::vector<Op>()) {
    unfused.emplace_back(op, gpu.plan(op, workload.bindings, {{}, true}));
  }
  wait_until_alone();

  for (auto& [plan, record] : variants) {
    const bool is_first = &plan == &variants.front().plan;
    const Measurement fresh =
        bench.measure(plan, {.with_peer = is_first && !is_attention, .seconds = sampling_seconds});
    if (is_first) print_gpu_and_peer(gpu, fresh);
    const bool was_right = is_right(workload, bench);
    const Measurement bound = bench.measure(plan, {true, false, sampling_seconds});
    record.update({{"us", fresh.time->median_us},
                   {"bound_us", bound.time->median_us},
                   {"right", was_right && is_right(workload, bench)}});
    print(record);
  }
  for (auto& [op, plan] : unfused) {
    Bench other(gpu, op, workload.bindings, tensors.inputs());
    const double us = other.measure(plan, {true, false, sampling_seconds}).time->median_us;
    print(Record{{"library", "unfused"},
                 {"variant", op.name()},
                 {"us", us},
                 {"right", is_right(workload, other)}});
  }
}

void count_kernels(const Workload& workload, const std::vector<std::string>& schedules) {
  const Runtime runtime({.device = Device::sim, .simulator_checks = false});
  const harness::DeviceTensors tensors(runtime, workload.op, workload.bindings, workload.inputs);
  Bench bench(runtime, workload.op, workload.bindings, tensors.inputs());
  for (auto& [plan, record] : plan_workload(runtime, workload, schedules)) {
    record.update(bench.measure(plan, {.bind_inputs = true}).counters);
    const double entries = workload.matrix.csr.entry_count();
    record["entries"] = entries;
    record["gather_bytes"] = entries * workload.gathered_bytes;
    record["right"] = is_right(workload, bench);
    print(record);
  }
}

}  // namespace spartile::bench
