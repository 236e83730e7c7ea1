#pragma once

#include "base/cloud.hpp"
#include "base/csr.hpp"
#include "base/embedded.hpp"
#include "dsl/instance.hpp"
#include "spartile/runtime.hpp"

namespace spartile {

namespace runtime {
class Context;
class Executable;
}  // namespace runtime

/// The files in specs/.
std::span<const EmbeddedFile> builtin_spec_files();

/// The library's access to the private members of the public classes.
struct Internals {
  static Pattern make_pattern(std::shared_ptr<const Csr> csr) { return Pattern(std::move(csr)); }
  static const std::shared_ptr<const Csr>& of(const Pattern& pattern) { return pattern.csr_; }
  static const dsl::Op& of(const Op& op) { return *op.op_; }
  static const Bundle::Contents& of(const Bundle& bundle) { return *bundle.contents_; }
  static const SavedPlan::Contents& of(const SavedPlan& saved) { return *saved.contents_; }
  static Voxels::State& of(const Voxels& voxels) { return *voxels.state_; }
  static Runtime::State& of(const Runtime& runtime) { return *runtime.state_; }
  static Voxels make_voxels(const Runtime& runtime, std::shared_ptr<const Cloud> cloud,
                            const Voxels* parent);
  static Plan make_plan(const dsl::Instance& instance,
                        const std::map<dsl::TensorId, Voxels>& clouds,
                        std::unique_ptr<runtime::Executable> executable);
  static SavedPlan wrap(std::shared_ptr<const SavedPlan::Contents> contents) {
    return SavedPlan(std::move(contents));
  }

  /// A runtime in a given context, so that a benchmark or a test can replace the driver's calls.
  static Runtime runtime_in(std::shared_ptr<runtime::Context> context,
                            const RuntimeOptions& options);

  static Spec make_spec(std::vector<dsl::Op> ops) {
    Spec spec;
    for (dsl::Op& op : ops) spec.ops_.push_back(Op(std::make_shared<const dsl::Op>(std::move(op))));
    return spec;
  }
};

}  // namespace spartile
