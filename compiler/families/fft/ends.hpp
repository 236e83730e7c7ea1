#pragma once

#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/fft/emit.hpp"

namespace spartile::compiler::fft {

/// Writes the members of `Op` that a launch calls: the spec's own work, for each of the step's
/// members.
class EndWriter {
 public:
  EndWriter(KernelWriter& kernel, Program& program, const FftProblem& fft)
      : kernel_(kernel), program_(program), fft_(fft), op_(fft.problem.op) {}

  // These two return the argument that stands for that end of the pass.
  std::string load(const Storage& home);
  std::string store(const Storage& home);

  void between();
  void prefetch(const Storage& home);

  /// Takes the riders of the transform that a launch `turns` after, and of the one that it `ends`.
  /// `sharing` of its `blocks` add up to one total. Returns the `TotalsPlan`.
  std::string riders(bool turns, bool ends, std::int64_t sharing, std::int64_t blocks);
  /// The shared memory that they need.
  int totals_bytes() const { return totals_bytes_; }

 private:
  template <class Write>
  void for_each_member(std::string_view function, std::string_view parameters, int vector,
                       const Write& write);
  void write_terms(const std::vector<const dsl::Statement*>& riders, bool is_between);
  bool loads_reals(const Storage& home) const;
  int vector(bool is_real) const;
  std::string statements(bool is_real) const;
  std::string workspace(const char* name, const Storage& home);

  KernelWriter& kernel_;
  Program& program_;
  const FftProblem& fft_;
  const dsl::Op& op_;
  int totals_bytes_ = 0;
};

}  // namespace spartile::compiler::fft
