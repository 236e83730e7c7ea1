#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "cpu/fft/line_transform.hpp"
#include "cpu/memory/run_context.hpp"
#include "dsl/instance.hpp"

namespace spartile::cpu {

/// One pass of an FFT: transforms every line along one axis. The tensors are of single or double
/// precision, and may be the same one.
class AxisTransform {
 public:
  struct Pass {
    dsl::TensorId source, target;
    std::size_t axis;
    std::int64_t length;
    bool is_inverse;
    bool is_real;  ///< The signal is real, so only half of its spectrum is stored.
  };

  AxisTransform(const Pass& pass, bool is_double, const Loops& loops);

  void run(const RunContext& context) const;

 private:
  template <class Real>
  struct Tables {
    Tables(const Pass& pass, const Loops& loops);

    std::optional<RealUnmixer<Real>> unmixer;
    LineTransform<Real> transform;
  };

  template <class Real>
  void run_lines(const Tables<Real>& tables, const RunContext& context, std::int64_t first,
                 std::int64_t lines) const;

  Pass pass_;
  const Loops* loops_;
  std::variant<Tables<float>, Tables<double>> tables_;
};

/// The passes of a statement that is a transform, which may add an intermediate to the op.
std::vector<AxisTransform::Pass> axis_passes(dsl::Instance& instance,
                                             const dsl::Statement& statement);

}  // namespace spartile::cpu
