#pragma once

#include <map>
#include <optional>

#include "compiler/program.hpp"
#include "runtime/context.hpp"

namespace spartile::runtime {

/// The words in which a program's kernels leave news for the host.
class Readouts {
 public:
  Readouts(std::shared_ptr<Context> context, const compiler::Program& program,
           const std::vector<void*>& buffers);

  // These wait for the work on `stream`.

  /// The first alarm that is raised. It lowers them all.
  std::optional<Error> take_alarm(Stream stream) const;
  std::map<std::string, std::uint64_t> tallies(Stream stream) const;

 private:
  template <class Word>
  Word read(CUdeviceptr address, Stream stream) const;

  std::shared_ptr<Context> context_;
  std::vector<std::pair<compiler::Alarm, CUdeviceptr>> alarms_;
  std::vector<std::pair<std::string, CUdeviceptr>> tallies_;
};

}  // namespace spartile::runtime
