#include "compiler/families/fft/problem.hpp"

#include "base/fail.hpp"
#include "compiler/families/fft/radices.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler::fft {
namespace {

// The host transforms the chirp in extended precision, which takes 200 bytes for each point.
constexpr std::int64_t longest_chirp = std::int64_t{1} << 23;

}  // namespace

Member::Member(const dsl::Op& op, const dsl::Statement& own)
    : statement(own),
      nest{.statements = {own},
           .feature = own.indices.back(),
           .batch = {own.indices.begin(), own.indices.end() - 1}},
      first(transform_in(own.value)),
      is_stored(op.tensors[own.target].role != dsl::Tensor::Role::let ||
                op.tensors[own.target].is_copy ||
                std::ranges::any_of(op.statements, [&](const dsl::Statement& other) {
                  return tensors_read(other.value).contains(own.target);
                })) {
  if (const dsl::Expr* inner = transform_in(first->operands[0]))
    second = std::exchange(first, inner);
  dsl::Expr later = own.value;
  walk(later, [&](dsl::Expr& part) {
    if (part == *first) part.operands.clear();
  });
  read_later = tensors_read(later);
}

FftProblem::FftProblem(const StepProblem& given, FftSchedule schedule)
    : step(given),
      asked(std::move(schedule)),
      problem(step.problem),
      nest(step.nest),
      riders(std::ranges::find_if(nest.statements, &dsl::Statement::is_rider),
             nest.statements.end()),
      point_bytes(static_cast<int>(size_of(problem.op.working_type(dsl::Kind::complex)))) {
  for (const dsl::Statement& own : nest.statements) {
    if (own.is_rider()) {
      members.front().read_later.merge(tensors_read(own.value));
    } else {
      members.emplace_back(problem.op, own);
    }
  }
  batch.assign(transform().shape.begin(), transform().shape.end() - transform().axes);
  for (const dsl::Extent& extent : batch) signal[0] *= problem.value_of(extent);
  std::ranges::copy(problem.lengths_of(transform()), signal.end() - transform().axes);
  spectrum = lengths = signal;

  Radices radices(point_bytes);
  if (transform().real) {
    const std::int64_t half = signal[last_axis] / 2;
    spectrum[last_axis] = half + 1;
    // Untangling a packed real transform pairs bin k with bin n - k, so one block holds the whole
    // line.
    is_packed = signal[last_axis] % 2 == 0 && half > 1 && half < most_points() &&
                5 * radices.working_length(half) < 4 * most_points();
    if (is_packed) lengths[last_axis] = half;
  }
  working = lengths;
  for (int axis = 1; axis < axis_count; ++axis) {
    if (lengths[axis] > longest_chirp && !radices.is_smooth(lengths[axis])) {
      reject("a length of {} has a large prime factor, and such lengths end at {}", lengths[axis],
             longest_chirp);
    }
    working[axis] = radices.working_length(lengths[axis]);
  }
}

std::optional<int> FftProblem::for_pass(const Key<PerPass>& key, std::size_t pass, int least,
                                        int most) const {
  const std::optional<PerPass> values = AnySchedule::of(asked).get(key);
  if (!values) return std::nullopt;
  const std::vector<int>& value = values->at(values->size() == 1 ? 0 : pass);
  if (value.size() != 1 || value[0] < least || value[0] > most) {
    step.refuse(key, fmt::format("pass {} takes one number from {} to {}", pass + 1, least, most));
  }
  return value[0];
}

}  // namespace spartile::compiler::fft
