#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "compiler/problem.hpp"
#include "compiler/program.hpp"

namespace spartile::compiler {

/// Writes one kernel: `struct Config` of constants, `struct Op` for the user's expressions, and an
/// entry that hands both to a template. Each parameter is declared and given its argument in one
/// call, so the two cannot disagree. Names from the spec get a prefix, and so clash with nothing.
class KernelWriter {
 public:
  /// `header` defines the template `function`. With `regular`, tensors must be regular.
  KernelWriter(Program& program, const Problem& solved, std::string header, std::string function,
               int threads, bool regular);

  template <class T>
  void constant(std::string_view name, const T& value) {
    config_.push_back(fmt::format("static constexpr auto {} = {};", name, value));
  }
  void alias(std::string_view name, std::string_view type);

  /// Holds the kernel to the registers with which so many blocks share a multiprocessor.
  void keep_resident(int blocks);
  /// Lets ptxas take `registers`, or more if shared memory limits the resident blocks anyway. Left
  /// to itself it saves registers by waiting for each load, and by computing addresses anew.
  void allow_registers(int registers, int shared_bytes = 0);

  /// Has what the kernel reads or writes once leave L2 first. Call it before anything is written.
  void evict_first() { evicts_first_ = true; }
  bool evicts_first() const { return evicts_first_; }

  /// For `wgmma`, which only sm_90a has.
  void require_arch_specific() { is_arch_specific_ = true; }

  // These add a parameter, unless it is there already, and return its name. For an extent that
  // counts voxels, `integer` returns an expression that reads the frame's count.
  std::string integer(std::string name, const dsl::Extent& value);
  std::string integer(std::string name, std::int64_t value) {
    return integer(std::move(name), dsl::Extent(value));
  }
  std::string pointer(std::string_view pointee, std::string name, BufferId buffer);
  std::string shared(std::string_view pointee, std::string name, argument::Shared buffer);
  std::string frame();
  std::string parameter(std::string type, std::string name, Argument argument);
  // These are members of `Op` as well. `vector` is the most elements that move at once.
  std::string tensor(dsl::TensorId id, int vector = 1);
  std::string extent(const dsl::Extent& value);
  /// Returns the `Lines` that a sparse domain walks.
  std::string lines(const dsl::Domain::Sparse& domain, bool is_sorted = false);

  std::string member_pointer(std::string_view pointee, std::string name, BufferId buffer);
  /// Returns the array of each entry's row or column.
  std::string entry_ends(dsl::TensorId pattern, bool rows);
  /// Returns the word that fails the run with this statement's message.
  std::string error_flag(const dsl::Statement& forbid);
  /// Returns the `Neighbours` of a window, and the `Cloud` of some voxels.
  std::string neighbours(const dsl::Domain::Window& window);
  std::string cloud(dsl::TensorId voxels);

  /// Leaves out `Op`, and names the kernel for `family`, so that all ops share it.
  void drop_op(std::string family) { family_ = std::move(family); }

  /// Gives `Op` a member `totals` of this type, and has the last block call `Op::tail` with all
  /// threads' merged. See templates/common/totals.cuh.
  void add_tail(const std::string& totals_type, int totals_bytes);
  /// Makes room for so many totals that no block owns.
  void set_aside(std::int64_t totals) { set_aside_ = totals; }

  /// Adds a type or a function to `Op`.
  void define(std::string text) { definitions_.push_back(std::move(text)); }

  /// Adds the kernel to the program, and its launch and needs to `variant`.
  Launch& finish(Variant& variant, const std::vector<std::string>& call_arguments, Count blocks);

  /// Calls `write`, whose tensors may have any layout even in a regular kernel.
  template <class Write>
  void with_any_layout(const Write& write) {
    const bool was_regular = std::exchange(regular_, false);
    tensor_prefix_ = 'a';
    write();
    tensor_prefix_ = 't';
    regular_ = was_regular;
  }

  bool is_regular() const { return regular_; }

  const Problem& problem;

 private:
  struct Parameter {
    std::string type;
    std::string name;
    Argument argument;
    bool in_op;
  };

  std::string add(Parameter parameter);
  std::string header_of(dsl::TensorId voxels);
  std::string tail_plan(Count& blocks);
  std::string source(const std::string& name, const std::vector<std::string>& call_arguments,
                     const std::string& tail_plan) const;

  Program& program_;
  std::string header_;
  std::string function_;
  std::string family_;
  std::vector<std::string> guards_;
  int threads_;
  bool regular_;
  bool is_arch_specific_ = false;
  std::vector<std::string> includes_;
  bool evicts_first_ = false;
  char tensor_prefix_ = 't';
  int totals_bytes_ = 0;  // Unless it is 0, the kernel has a tail.
  std::int64_t set_aside_ = 0;
  std::string declaration_ = "SPARTILE_KERNEL(Config::threads)";
  std::vector<std::string> config_;
  std::vector<std::string> definitions_;
  std::vector<Parameter> parameters_;
  std::vector<dsl::Extent> extents_;
  std::map<dsl::TensorId, int> alignments_;
};

/// `{.name = name, ...}`: the compiler then checks the names against the template's struct.
/// A name that starts with a dot is a finished field.
std::string designated(const std::vector<std::string>& names);

}  // namespace spartile::compiler
