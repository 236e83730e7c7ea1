#pragma once

#include <map>
#include <optional>

#include "cli/options.hpp"
#include "harness/arrays.hpp"
#include "spartile/spartile.hpp"

namespace spartile::cli {

Op open_op(const Options& options);

/// Reads `sm_90` or `90`.
int architecture_named(const std::string& name);

RuntimeOptions runtime_options(const Options& options);

/// Splits `NAME=VALUE`. `form` shows what was expected.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     std::string_view form);

/// The op that a command line names, with its files read and its names bound.
class Invocation {
 public:
  explicit Invocation(const Options& options);

  /// Every input and `inout` tensor in its declared type, scalars and frames of voxels included.
  /// The unbound ones get random values, and are listed in `randomized`.
  std::map<std::string, HostArray> input_values(std::vector<std::string>& randomized) const;

  const Csr& pattern_of(const Parameter& parameter) const {
    return matrices_.at(parameter.pattern).csr;
  }

  const Csr& pattern_named(const std::string& name) const { return matrices_.at(name).csr; }

  /// It is opened on first use, so that a mistake in the command needs no device to be seen.
  const Runtime& runtime() const;

  const Op op;
  Bindings bindings;
  PlanOptions plan_options{.packed_tensors = true, .asks_status = true};
  std::map<std::string, Layout> layouts;

 private:
  struct Given {
    HostArray values;
    std::string origin;
  };

  void check_files() const;
  void check_losses(const Parameter& parameter, const harness::Converted& converted) const;
  void bind(const std::string& name, const std::string& value);
  void read_tensor(const Parameter& parameter, const std::string& source);
  void bind_voxels();
  void bind_products();

  const Options& options_;
  mutable std::optional<Runtime> runtime_;
  std::uint64_t seed_;
  std::map<std::string, SparseMatrix> matrices_;
  std::map<std::string, Given> given_;
  std::map<std::string, HostArray> frames_;
  std::map<std::string, ScalarType> file_types_;
};

}  // namespace spartile::cli
