#include "runtime/readouts.hpp"

#include <fmt/core.h>

namespace spartile::runtime {

Readouts::Readouts(std::shared_ptr<Context> context, const compiler::Program& program,
                   const std::vector<void*>& buffers)
    : context_(std::move(context)) {
  const auto address = [&](compiler::BufferId id) {
    return reinterpret_cast<CUdeviceptr>(buffers[id]);
  };
  // A pattern's intake is added last, and a fault in it explains any other.
  for (auto alarm = program.alarms.rbegin(); alarm != program.alarms.rend(); ++alarm) {
    alarms_.emplace_back(*alarm, address(alarm->word));
  }
  for (const auto& [name, word] : program.tallies) tallies_.emplace_back(name, address(word));
}

template <class Word>
Word Readouts::read(CUdeviceptr address, Stream stream) const {
  Word word = 0;
  context_->read(&word, address, sizeof word, stream, "wait for a run");
  return word;
}

std::optional<Error> Readouts::take_alarm(Stream stream) const {
  const Driver& driver = context_->driver;
  const Context::Entered entered(*context_);
  std::optional<Error> first;
  for (const auto& [alarm, address] : alarms_) {
    const auto word = read<std::uint32_t>(address, stream);
    if (word == 0) continue;
    if (!first) first.emplace(alarm.kind, fmt::format(fmt::runtime(alarm.message), ~word));
    driver.check(driver.cuMemsetD8Async(address, 0, sizeof word, stream), "clear a run's status");
    driver.check(driver.cuStreamSynchronize(stream), "clear a run's status");
  }
  return first;
}

std::map<std::string, std::uint64_t> Readouts::tallies(Stream stream) const {
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [name, address] : tallies_) sums[name] += read<std::uint64_t>(address, stream);
  return sums;
}

}  // namespace spartile::runtime
