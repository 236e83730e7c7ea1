#pragma once

#include <string>
#include <vector>

namespace spartile::sim::test {

/// Compiles CUDA source to PTX as the runtime does. Its lines are reported as "kernel.cu:N".
/// An `-arch=` among the options takes the place of `architecture`.
std::string compile_to_ptx(const std::string& source, int architecture = 80,
                           const std::vector<std::string>& more_options = {});

/// NVRTC from NVIDIA's wheel finds its builtins only if they are loaded already.
void load_nvrtc_builtins();

}  // namespace spartile::sim::test
