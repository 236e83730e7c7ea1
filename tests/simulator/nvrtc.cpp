#include "tests/simulator/nvrtc.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <stdexcept>

namespace spartile::sim::test {

void load_nvrtc_builtins() {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  Dl_info nvrtc{};
  dladdr(dlsym(RTLD_NEXT, "nvrtcVersion"), &nvrtc);
  const std::string path = nvrtc.dli_fname;
  const std::string builtins = path.substr(0, path.rfind('/')) + "/libnvrtc-builtins.so." +
                               std::to_string(major) + "." + std::to_string(minor);
  dlopen(builtins.c_str(), RTLD_NOW);
}

std::string compile_to_ptx(const std::string& source, int architecture,
                           const std::vector<std::string>& more_options) {
  load_nvrtc_builtins();
  const std::string target = "-arch=compute_" + std::to_string(architecture);
  std::vector options{target.c_str(), "-std=c++20", "-lineinfo"};
  for (const std::string& option : more_options) {
    (option.starts_with("-arch=") ? options.front() : options.emplace_back()) = option.c_str();
  }

  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const bool compiled = nvrtcCompileProgram(program, static_cast<int>(options.size()),
                                            options.data()) == NVRTC_SUCCESS;
  size_t size = 0;
  (compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &size);
  std::string text(size, '\0');
  (compiled ? nvrtcGetPTX : nvrtcGetProgramLog)(program, text.data());
  nvrtcDestroyProgram(&program);
  if (!compiled) throw std::runtime_error(text);
  text.pop_back();
  return text;
}

}  // namespace spartile::sim::test
