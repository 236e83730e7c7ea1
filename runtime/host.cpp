#include "runtime/host.hpp"

namespace spartile::runtime {

HostExecutable::HostExecutable(const dsl::Instance& /*instance*/, Device /*device*/) {}

Report HostExecutable::report() const {
  return {{{"every statement as written, in f64", {{"path", "reference"}}}}};
}

void HostExecutable::run(const Arguments& arguments, const Clouds& clouds) {
  const auto views = arguments.views();
  evaluate_on_host(arguments.instance(), {views.begin(), views.end()}, clouds);
}

}  // namespace spartile::runtime
