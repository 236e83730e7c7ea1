#include "cli/bundle.hpp"

#include "base/cuda_version.hpp"
#include "base/text.hpp"
#include "cli/json.hpp"
#include "cli/options.hpp"
#include "cli/print.hpp"

namespace spartile::cli {

void print_bundle(const std::string& path, const Bundle& bundle, bool json) {
  std::vector<std::string> architectures;
  for (const int each : bundle.architectures()) architectures.push_back(fmt::format("sm_{}", each));
  std::vector<std::string> recipes;
  for (const Recipe& recipe : bundle.recipes()) recipes.push_back(spartile::describe(recipe));
  const std::string nvrtc = version_text(bundle.compiler_version());
  const std::size_t kernels = bundle.kernels().size();
  const std::vector<std::string> profiles = bundle.profiles();
  if (json) {
    return print_json({{"bundle", path},
                       {"bytes", bundle.bytes().size()},
                       {"release", bundle.release()},
                       {"nvrtc", nvrtc},
                       {"current", bundle.is_current()},
                       {"architectures", architectures},
                       {"kernels", kernels},
                       {"recipes", recipes},
                       {"profiles", profiles}});
  }
  print_field("bundle", fmt::format("{}: {} kernels for {} in {} bytes", path, kernels,
                                    join(architectures), figure(bundle.bytes().size())));
  print_field("built by", fmt::format("Spartile {} with NVRTC {}", bundle.release(), nvrtc));
  std::string_view label = "recipes";
  for (const std::string& recipe : recipes) print_field(std::exchange(label, ""), recipe);
  label = "profiles";
  for (const std::string& profile : profiles) print_field(std::exchange(label, ""), profile);
  if (bundle.is_current()) return;
  print_field("outdated", fmt::format("rebuild it: spartile precompile --from {0} -o {0}", path));
}

ExitCode bundle(const Options& options) {
  print_bundle(options.bundles.front(), Bundle::load(options.bundles.front()), options.json);
  return success;
}

}  // namespace spartile::cli
