#include "compiler/families/gemm/outer.hpp"

#include <cmath>

#include "compiler/families/gemm/work.hpp"
#include "compiler/tensor_cores/precision.hpp"
#include "templates/gemm/format.cuh"

namespace spartile::compiler {

OuterProducts::OuterProducts(const Problem& problem, Shape shape, std::optional<int> parts)
    : problem_(problem),
      shape_(std::move(shape)),
      outer_(cut(shape_.outer)),
      inner_(cut(shape_.inner)),
      parts_(parts ? *parts : default_parts()) {}

OuterProducts::Cut OuterProducts::cut(const OuterSide& side) const {
  const std::int64_t width = shape_.packing.packed * problem_.value_of(side.channels);
  const int slice = power_of_two_within(width, least_outer_slice,
                                        std::min(is_tf32() ? 64 : 128, warp_size * side.vector));
  return {slice, ceil_div(width, slice)};
}

ScalarType OuterProducts::weight_type() const {
  return shape_.inner.type == shape_.outer.type ? shape_.inner.type : ScalarType::f32;
}

std::int64_t OuterProducts::slices() const {
  return problem_.value_of(shape_.packing.packs) * outer_.slices * inner_.slices;
}

int OuterProducts::registers() const {
  const bool computes = shape_.outer.is_computed || shape_.inner.is_computed;
  return std::min((is_tf32() ? 150 : 70) + 2 * tile() / threads() + computes * 40, most_registers);
}

int OuterProducts::pair_bytes() const {
  return static_cast<int>(outer_.slice * size_of(shape_.outer.type) +
                          inner_.slice * size_of(shape_.inner.type));
}

int OuterProducts::shared_bytes() const {
  return outer_shared_bytes(pair_bytes(), threads() / warp_size, shape_.list_bytes);
}

// A small tile has more parts to add up, and fewer outputs to keep the GPU busy.
int OuterProducts::summing_lanes() const {
  return tile() <= 32 * 32 ? 16 : tile() <= 64 * 64 ? 4 : 1;
}

// One wave of blocks, unless their partial results would weigh much against their gathers.
int OuterProducts::default_parts() const {
  const Target& target = problem_.target;
  const double wave =
      target.multiprocessors * target.resident_blocks(threads(), registers(), shared_bytes());
  const double least_pairs =
      std::max(2.0 * step_pairs, 4.0 * tile() * sizeof(float) / pair_bytes());
  return static_cast<int>(
      std::max(std::min(wave / std::max<double>(slices(), 1), shape_.pairs / least_pairs), 1.0));
}

std::int64_t OuterProducts::partial_bytes() const {
  return (parts_ + taps()) * slices() * tile() * std::int64_t{sizeof(float)};
}

std::string OuterProducts::plan_argument(KernelWriter& kernel, std::vector<std::string> lead,
                                         BufferId partials) const {
  const Packing& packing = shape_.packing;
  packing.write(kernel);
  kernel.constant("outer_slice", outer_.slice);
  kernel.constant("inner_slice", inner_.slice);
  lead.insert(
      lead.end(),
      {kernel.integer("taps", shape_.taps), kernel.integer("parts", parts_),
       kernel.integer("groups", packing.groups), kernel.integer("packs", packing.packs),
       kernel.integer("outers", shape_.outer.channels),
       kernel.integer("inners", shape_.inner.channels),
       kernel.integer("outer_slices", outer_.slices), kernel.integer("inner_slices", inner_.slices),
       kernel.pointer("float", "partials", partials)});
  return designated(lead);
}

void OuterProducts::finish_products(KernelWriter& kernel, Variant& variant,
                                    std::vector<std::string> arguments,
                                    const std::vector<std::string>& lead, BufferId partials) const {
  kernel.allow_registers(registers(), shared_bytes());
  kernel.alias("Outer", cuda_type(shape_.outer.type));
  kernel.alias("Inner", cuda_type(shape_.inner.type));
  kernel.alias("Weight", cuda_type(weight_type()));
  kernel.constant("outer_vector", shape_.outer.vector);
  kernel.constant("inner_vector", shape_.inner.vector);
  kernel.constant("computes_outer", shape_.outer.is_computed);
  kernel.constant("computes_inner", shape_.inner.is_computed);
  kernel.constant("exact", shape_.is_exact);
  arguments.push_back(plan_argument(kernel, lead, partials));
  kernel
      .finish(variant, arguments,
              {parts_ * outer_.slices * inner_.slices, {{shape_.packing.packs}}})
      .shared_bytes = shared_bytes();
}

Count OuterProducts::sum_blocks(KernelWriter& kernel, int vector) const {
  kernel.constant("lanes", summing_lanes());
  return {std::int64_t{shape_.packing.packed} * summing_lanes(),
          {{shape_.taps},
           {shape_.packing.packs},
           {shape_.outer.channels},
           {shape_.inner.channels, vector}},
          helper_threads};
}

double OuterProducts::part_length() const {
  return pairs_of_part(static_cast<unsigned>(shape_.pairs), parts_);
}

double OuterProducts::busy_parts() const { return std::ceil(shape_.pairs / part_length()); }

double OuterProducts::partials() const {
  return busy_parts() + std::clamp(taps() - 1.0, 0.0, shape_.pairs);
}

// What one slice loads of a row.
double OuterProducts::loaded_bytes(const OuterSide& side, const Cut& cut) const {
  const double bytes =
      1.0 * shape_.packing.packed * problem_.value_of(side.channels) * size_of(side.type);
  return side.read_share * std::max<double>(bytes / std::max<double>(cut.slices, 1), sector_bytes);
}

Work OuterProducts::product_work(double footprint) const {
  constexpr double setup = 150;
  constexpr double starting = 120;
  constexpr double storing = 4.5;
  constexpr double looping = 70;
  constexpr double copying = 8;
  constexpr double narrow = 2;
  const double tf32 = size_of(shape_.outer.type) == 4 ? 40 : 28;
  const double warps = 1.0 * threads() / warp_size;
  const double totals = 1.0 * tile() / threads();
  const auto filling = [&](const OuterSide& side, const Cut& cut) {
    return (copying + side.piece_instructions) * step_pairs * cut.slice / side.vector / threads();
  };
  const double per_step = looping + filling(shape_.outer, outer_) + filling(shape_.inner, inner_) +
                          totals * (is_tf32() ? tf32 : narrow);
  const double per_partial = starting + storing * totals;
  // Where a tap ends within a part, half a step is lost, and no tap takes less than one.
  const double pairs = shape_.pairs;
  const double steps = std::max(pairs / step_pairs + (partials() - busy_parts()) / 2, partials());

  Work work = Work::of_grid(problem_.target, 1.0 * slices() * parts_, threads(), registers(),
                            shared_bytes());
  work.warp_instructions =
      warps * slices() * (busy_parts() * setup + partials() * per_partial + steps * per_step);
  const double most_taps = std::ceil(partials() / std::max(busy_parts(), 1.0));
  work.busiest_warp_instructions =
      setup + most_taps * per_partial + (part_length() / step_pairs + most_taps - 1) * per_step;
  for (const auto& [side, cut] : {std::tie(shape_.outer, outer_), std::tie(shape_.inner, inner_)}) {
    const double bytes = slices() * pairs * loaded_bytes(side, cut);
    work.add_loads(bytes);
    if (!side.is_computed) work.async_load_bytes += bytes;
  }
  work.add_loads(slices() * pairs * 2 * sizeof(int));
  work.global_store_bytes = slices() * partials() * tile() * sizeof(float);
  work.shared_wavefronts = slices() * steps * step_pairs *
                           (pair_bytes() + warps / 2 * outer_.slice * size_of(shape_.outer.type) +
                            2.0 * inner_.slice * size_of(shape_.inner.type)) /
                           128;
  add_flops(work, 2 * slices() * steps * step_pairs * tile(), weight_type(), shape_.outer.type,
            shape_.is_exact);
  work.dram_bytes = problem_.target.streamed_bytes(footprint);
  return work;
}

Work OuterProducts::sum_work(double results, int vector) const {
  constexpr double setup = 170;
  constexpr double per_result = 8;
  constexpr double per_part = 5;
  const double lanes = results / vector * summing_lanes();
  const double parts = partials() / std::max<double>(taps(), 1);
  Work work = Work::of_grid(problem_.target, std::ceil(lanes / helper_threads), helper_threads, 40);
  work.add_warps(
      std::ceil(lanes / warp_size),
      setup + per_result * vector + std::ceil(parts / summing_lanes()) * (per_part + vector));
  const double element_bytes = shape_.packing.is_depthwise ? sector_bytes : sizeof(float);
  work.add_loads(work.direct_load_bytes = element_bytes * results * parts);
  work.global_store_bytes = sizeof(float) * results;
  return work;
}

}  // namespace spartile::compiler
