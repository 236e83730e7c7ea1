// Times or counts a workload's kernels, under the planner's choice and under each forced path.
#include "bench/peers.hpp"
#include "bench/schedules.hpp"

namespace spartile::bench {
namespace {

std::vector<std::string> every_path(const Workload& workload) {
  std::vector<std::string> schedules{"auto", "path=rows", "path=dynamic"};
  const bool is_spmm = workload.op.name() == "spmm";
  if (workload.type != ScalarType::f64) {
    schedules.emplace_back("path=tiles,tile=16x16");
    if (is_spmm) schedules.emplace_back("path=tiles,tile=8x16");
  }
  if (is_spmm) schedules.emplace_back("path=segments");
  return schedules;
}

std::vector<Variant> plan_workload(const Runtime& runtime, const Workload& workload,
                                   const std::vector<std::string>& schedules) {
  return plan_variants(runtime, workload.op, workload.bindings,
                       schedules.empty() ? every_path(workload) : schedules);
}

}  // namespace

void time_kernels(const Workload& workload, const std::vector<std::string>& schedules) {
  const Gpu gpu;
  const data::DeviceTensors tensors(gpu.runtime(), workload.op, workload.bindings, workload.inputs);
  std::vector<Variant> variants = plan_workload(gpu.runtime(), workload, schedules);
  const Peer peer = workload.op.name() == "attention" ? unfused(gpu, workload, tensors)
                                                      : cusparse(gpu, workload, tensors);

  const TensorView& output = tensors.view(workload.output);
  const auto gives_right_result = [&](const std::function<void()>& enqueue) {
    gpu.run_poisoned(output, enqueue);
    return workload.is_right(tensors.download_outputs().at(workload.output));
  };
  print(Record{{"gpu", gpu.runtime().device().name},
               {"driver", gpu.runtime().device().driver_version},
               {"nvrtc", gpu.runtime().compiler().version},
               {"bytes", workload.least_bytes()},
               {"floor_us", workload.least_bytes() / gpu.copy_rate()}});

  // The peer comes first, since a fault in one of our kernels would end the process.
  for (const auto& [name, enqueue, refusal] : peer.algorithms) {
    Record record{{"library", peer.library}, {"variant", name}};
    if (refusal.empty()) {
      record.update({{"right", gives_right_result(enqueue)}, {"us", gpu.time(enqueue)}});
    } else {
      record["refused"] = refusal;
    }
    print(record);
  }

  const std::vector<Argument> inputs = tensors.inputs();
  for (Variant& variant : variants) {
    const auto run = [&] { variant.plan.run(tensors.outputs(), gpu.stream()); };
    std::vector<Argument> everything = inputs;
    everything.emplace_back(workload.output, output);
    const auto run_with_new_values = [&] { variant.plan.run(everything, gpu.stream()); };
    const bool was_right = gives_right_result(run_with_new_values);
    variant.record["us"] = gpu.time(run_with_new_values);
    variant.plan.bind(inputs, gpu.stream());
    variant.record["bound_us"] = gpu.time(run);
    variant.record["right"] = was_right && gives_right_result(run);
    print(variant.record);
  }
}

void count_kernels(const Workload& workload, const std::vector<std::string>& schedules) {
  const Runtime runtime({.device = Device::sim, .simulator_checks = false});
  for (auto& [plan, record] : plan_workload(runtime, workload, schedules)) {
    const data::DeviceTensors tensors(runtime, workload.op, workload.bindings, workload.inputs);
    plan.bind(tensors.inputs());
    runtime.take_counters();
    plan.run(tensors.outputs());
    record.update(runtime.take_counters());
    const double entries = workload.matrix.csr.entry_count();
    record["entries"] = entries;
    record["gather_bytes"] = entries * workload.gathered_bytes;
    record["right"] = workload.is_right(tensors.download_outputs().at(workload.output));
    print(record);
  }
}

}  // namespace spartile::bench
