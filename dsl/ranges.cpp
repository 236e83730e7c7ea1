#include "dsl/ranges.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/memory.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl {

std::optional<Band> as_band(const Expr& first, const Expr& end) {
  const std::vector<IndexId> anchors = range_between(first, end).anchors;
  if (anchors.size() != 1 || !is_static(first) || !is_static(end)) return std::nullopt;
  return Band{anchors.front(), first, end};
}

bool same_bounds(const Band& first, const Band& second) {
  const auto is_same = [&](Expr bound, const Expr& other) {
    rename_indices(bound, {first.row}, {second.row});
    return bound == other;
  };
  return is_same(first.first, second.first) && is_same(first.end, second.end);
}

TensorId pattern_of(Op& op, const Band& band, IndexId column) {
  const std::vector shape{op.indices[band.row].range, op.indices[column].range};
  const auto found = std::ranges::find_if(op.tensors, [&](const Tensor& tensor) {
    return tensor.band && same_bounds(*tensor.band, band) && tensor.shape == shape;
  });
  const auto id = static_cast<TensorId>(found - op.tensors.begin());
  if (found != op.tensors.end()) return id;
  op.tensors.push_back({.name = "the range at " + op.source->place_of(band.first.where),
                        .where = band.first.where,
                        .role = Tensor::Role::let,
                        .form = Tensor::Form::sparse,
                        .shape = shape,
                        .pattern = id,
                        .has_values = false,
                        .band = band});
  return id;
}

void settle_ranges(Op& op, Expr& expr) {
  for (Expr& operand : expr.operands) settle_ranges(op, operand);
  auto* reduction = std::get_if<Reduction>(&expr.node);
  if (!reduction || !reduction->domain.as<Domain::Range>()) return;
  const std::optional<Band> band = as_band(expr.operands[2], expr.operands[3]);
  if (!band) return;
  const IndexId column = reduction->domain.index;
  reduction->domain = Domain::over_row(pattern_of(op, *band, column), band->row, column);
  expr.operands.resize(2);
}

std::vector<Extent> extents_of_band(const Tensor& pattern) {
  std::vector<Extent> extents = pattern.shape;
  for (const Expr* bound : {&pattern.band->first, &pattern.band->end}) {
    walk(*bound, [&](const Expr& part) {
      if (part.as<ExtentValue>()) extents.push_back(part.as<ExtentValue>()->extent);
    });
  }
  return extents;
}

Csr list_band(const Instance& instance, TensorId pattern) {
  const Tensor& tensor = instance.op.tensors[pattern];
  const Band& band = *tensor.band;
  for (const Extent& extent : extents_of_band(tensor)) {
    if (instance.varies(extent))
      reject("{} cannot vary, since it shapes {}", extent.text(), tensor.name);
  }

  const std::int64_t rows = tensor.shape[0].evaluate(instance.extents);
  Csr csr{static_cast<std::int32_t>(tensor.shape[1].evaluate(instance.extents))};
  std::vector<std::int64_t> positions(instance.op.indices.size());
  const auto clipped = [&](const Expr& bound, std::int64_t row) {
    positions[band.row] = row;
    return std::clamp<std::int64_t>(evaluate_static(bound, instance.extents, positions), 0,
                                    csr.column_count);
  };
  require_memory(4.0 * static_cast<double>(rows), tensor.name);
  csr.offsets.assign(rows + 1, 0);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t end =
        csr.offsets[row] +
        std::max<std::int64_t>(clipped(band.end, row) - clipped(band.first, row), 0);
    if (end > largest_extent)
      reject("{} has over {} entries, the most of any pattern", tensor.name, largest_extent);
    csr.offsets[row + 1] = static_cast<std::int32_t>(end);
  }
  require_memory(4.0 * csr.offsets.back(), tensor.name);
  csr.columns.resize(csr.offsets.back());
  for (std::int64_t row = 0; row < rows; ++row) {
    std::iota(csr.columns.begin() + csr.offsets[row], csr.columns.begin() + csr.offsets[row + 1],
              static_cast<std::int32_t>(clipped(band.first, row)));
  }
  return csr;
}

}  // namespace spartile::dsl
