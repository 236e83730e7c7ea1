#include "compiler/lower/sizes.hpp"

#include "base/utility.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

constexpr double typical_side = 1 << 16;
constexpr double typical_line = 16;
constexpr double typical_extent = 1024;

}  // namespace

bool Sizes::is_side(IndexId index) const {
  return std::ranges::any_of(op_.tensors, [&](const Tensor& tensor) {
    return tensor.form == Tensor::Form::sparse && contains(tensor.shape, op_.indices[index].range);
  });
}

bool Sizes::is_width(IndexId index) const {
  const Extent& range = op_.indices[index].range;
  std::vector<std::string> names;
  range.collect_names(names);
  const auto ends_with_it = [&](const Tensor& tensor) {
    return !tensor.shape.empty() && tensor.shape.back() == range;
  };
  return !is_side(index) && !instance_.varies(range) &&
         (names.empty() || std::ranges::any_of(op_.parameters(), ends_with_it));
}

double Sizes::of(IndexId index) const {
  if (!is_width(index)) return is_side(index) ? typical_side : typical_extent;
  return static_cast<double>(op_.indices[index].range.evaluate(instance_.extents));
}

double Sizes::of(const std::vector<IndexId>& indices) const {
  return volume({indices.begin(), indices.end()}, {});
}

double Sizes::volume(const std::set<IndexId>& indices, const Loops& loops) const {
  // An index that entries lead to from another one multiplies it by the lines on the way.
  const auto factor_of = [&](IndexId index) {
    double paths = 1;
    for (IndexId at = index;;) {
      const auto loop = std::ranges::find(loops, at, &Domain::index);
      if (loop == loops.end() || !loop->is_sparse()) return of(index);
      paths *= typical_line;
      at = loop->anchor();
      if (indices.contains(at)) return paths;
    }
  };
  double volume = 1;
  for (const IndexId index : indices) volume *= factor_of(index);
  return volume;
}

}  // namespace spartile::compiler
