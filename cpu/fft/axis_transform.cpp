#include "cpu/fft/axis_transform.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "cpu/memory/aligned_buffer.hpp"
#include "cpu/threads.hpp"

namespace spartile::cpu {
namespace {

constexpr std::int64_t most_lines = 16;

// Where the lines from `first` on begin. They are counted with the last other axis fastest.
void find_lines(const TensorMemory& tensor, std::size_t along, std::int64_t first,
                std::span<void*> starts) {
  std::array<std::int64_t, Shape::max_rank> position{};
  std::int64_t offset = 0;
  for (std::size_t axis = tensor.shape.size(); axis-- > 0;) {
    if (axis == along) continue;
    position[axis] = first % tensor.shape[axis];
    offset += position[axis] * tensor.strides[axis];
    first /= tensor.shape[axis];
  }
  for (void*& start : starts) {
    start = tensor.at(offset);
    for (std::size_t axis = tensor.shape.size(); axis-- > 0;) {
      if (axis == along) continue;
      offset += tensor.strides[axis];
      if (++position[axis] < tensor.shape[axis]) break;
      offset -= std::exchange(position[axis], 0) * tensor.strides[axis];
    }
  }
}

// Gives the half spectrum of an odd length its mirror image, and a real first bin.
template <class Real>
void mirror(const LineBatch<Real>& batch, std::int64_t length) {
  Real* const im = batch.points + batch.imaginary;
  std::fill_n(im, batch.lines, 0);
  for (std::int64_t n = length / 2 + 1; n < length; ++n) {
    for (std::int64_t line = 0; line < batch.lines; ++line) {
      batch.points[n * batch.lines + line] = batch.points[(length - n) * batch.lines + line];
      im[n * batch.lines + line] = -im[(length - n) * batch.lines + line];
    }
  }
}

}  // namespace

template <class Real>
AxisTransform::Tables<Real>::Tables(const Pass& pass, const Loops& loops)
    : unmixer(pass.is_real && pass.length % 2 == 0 ? std::optional(RealUnmixer<Real>(pass.length))
                                                   : std::nullopt),
      transform(unmixer ? pass.length / 2 : pass.length, loops) {}

AxisTransform::AxisTransform(const Pass& pass, bool is_double, const Loops& loops)
    : pass_(pass),
      loops_(&loops),
      tables_(is_double ? decltype(tables_)(Tables<double>(pass, loops))
                        : Tables<float>(pass, loops)) {}

// An inverse is the forward transform between two conjugations.
template <class Real>
void AxisTransform::run_lines(const Tables<Real>& tables, const RunContext& context,
                              std::int64_t first, std::int64_t lines) const {
  // The gap keeps the four arrays in different cache sets, and holds a half spectrum's last bin.
  constexpr std::int64_t gap = 272;
  const std::int64_t part =
      ceil_div(tables.transform.room() * lines, most_lines) * most_lines + gap;
  thread_local AlignedBuffer scratch;
  auto* const memory = reinterpret_cast<Real*>(scratch.reserve(4 * part * sizeof(Real)));
  LineBatch<Real> batch{memory, memory + 2 * part, lines, part};

  const auto copy = [&](dsl::TensorId id, bool to_batch, double scale) {
    const TensorMemory& tensor = context.tensors[id];
    std::array<void*, most_lines> starts;
    find_lines(tensor, pass_.axis, first, std::span(starts).first(lines));
    const bool is_real = pass_.is_real && pass_.is_inverse != to_batch;
    const int pairs = is_real && tables.unmixer ? 2 : 1;
    loops_->copy_lines(sizeof(Real) == 4 ? ScalarType::f32 : ScalarType::f64,
                       to_batch)({starts.data(),
                                  lines,
                                  tensor.shape[pass_.axis] / pairs,
                                  pairs > 1 ? pairs : tensor.strides[pass_.axis],
                                  is_real ? pairs : 2,
                                  batch.points,
                                  part,
                                  {scale, pass_.is_inverse ? -scale : scale}});
  };
  copy(pass_.source, true, 1);
  if (tables.unmixer) {
    if (pass_.is_inverse) tables.unmixer->apply(batch, true);
  } else if (pass_.is_real && pass_.is_inverse) {
    mirror(batch, pass_.length);
  } else if (pass_.is_real) {
    std::fill_n(batch.points + part, pass_.length * lines, 0);
  }
  tables.transform.apply(batch);
  if (tables.unmixer && !pass_.is_inverse) tables.unmixer->apply(batch, false);
  copy(pass_.target, false,
       pass_.is_inverse ? (tables.unmixer ? 2 : 1) / static_cast<double>(pass_.length) : 1);
}

void AxisTransform::run(const RunContext& context) const {
  const TensorMemory& source = context.tensors[pass_.source];
  const std::int64_t lines = source.shape.element_count() / source.shape[pass_.axis];
  // A long, contiguous line goes alone, so that it stays in the cache, and so do a few shorter
  // ones. Its first two stages then have short vectors.
  const std::int64_t longest_in_batch = lines < 4 * most_lines ? 255 : 4096;
  const bool is_last_axis = pass_.axis + 1 == source.shape.size();
  const std::int64_t together = is_last_axis && pass_.length > longest_in_batch ? 1 : most_lines;
  const double cycles = together * pass_.length * (4 + std::log2(pass_.length) / 2);
  parallel_for_ranges(ceil_div(lines, together), cycles, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t line = first * together; line < end * together; line += together) {
      std::visit(
          [&](const auto& tables) {
            run_lines(tables, context, line, std::min(together, lines - line));
          },
          tables_);
    }
  });
}

std::vector<AxisTransform::Pass> axis_passes(dsl::Instance& instance,
                                             const dsl::Statement& statement) {
  const dsl::Transform& transform = *statement.value.as<dsl::Transform>();
  const std::vector<std::int64_t> lengths = instance.lengths_of(transform);
  const std::size_t batch_axes = transform.shape.size() - lengths.size();
  // The real axis is the first pass of a forward transform, and the last of an inverse. The real
  // output of an inverse cannot hold the earlier passes' results, so they need an intermediate.
  const bool ends_real = transform.real && transform.inverse;
  dsl::TensorId between = statement.target;
  if (ends_real && lengths.size() > 1) {
    std::vector<dsl::Tensor>& tensors = instance.op.tensors;
    between = static_cast<dsl::TensorId>(tensors.size());
    tensors.push_back({.name = "spectrum",
                       .role = dsl::Tensor::Role::let,
                       .shape = tensors[transform.input].shape,
                       .type = tensors[transform.input].type});
  }
  std::vector<AxisTransform::Pass> passes;
  for (std::size_t number = 0; number < lengths.size(); ++number) {
    const std::size_t axis = ends_real ? number : lengths.size() - 1 - number;
    passes.push_back({number == 0 ? transform.input : between,
                      number + 1 == lengths.size() ? statement.target : between, batch_axes + axis,
                      lengths[axis], transform.inverse,
                      transform.real && axis + 1 == lengths.size()});
  }
  return passes;
}

}  // namespace spartile::cpu
