#include "tests/fuzz/targets.hpp"

#include <cuda.h>

#include <cstring>
#include <regex>
#include <set>
#include <sstream>

#include "base/embedded.hpp"
#include "base/fail.hpp"
#include "harness/generators.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/storage/digest.hpp"
#include "spartile/spartile.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/solvers.hpp"

namespace spartile::fuzz {
namespace {

using Seeds = std::vector<std::string>;

const Runtime& simulator() {
  static const auto* runtime = new Runtime({.device = Device::sim});
  return *runtime;
}

const Pattern& pattern() {
  static const Pattern small = harness::generate_matrix("gen:powerlaw:20:3", 1).pattern();
  return small;
}

Bindings small_bindings(const Op& op) {
  Bindings bindings;
  for (const std::string& extent : op.extents()) bindings.emplace(extent, pattern().rows());
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.form == Parameter::Form::sparse) bindings.emplace(parameter.name, pattern());
  }
  return bindings;
}

Seeds spec_seeds() {
  Seeds seeds(test::forms.begin(), test::forms.end());
  seeds.insert(seeds.end(), test::sweeps.begin(), test::sweeps.end());
  seeds.emplace_back(test::galerkin);
  for (const EmbeddedFile& file : builtin_spec_files()) seeds.emplace_back(file.text);
  return seeds;
}

// What checks must also be planned and differentiated, or be refused in words.
void read_spec(const std::string& text) {
  const Spec spec = parse(text);
  for (const Op& op : spec.ops()) {
    const auto inspect = [&](const Op& each) {
      if (text.find("voxels") == std::string::npos) simulator().inspect(each, small_bindings(op));
    };
    inspect(op);
    if (text.find("relax") == std::string::npos && text.find("sweep") == std::string::npos &&
        !op.differentiable_inputs().empty())
      inspect(op.gradient());
  }
}

// A stored file's sizes and checksum would turn every mutation away at the door. So an input is the
// file without them: its magic and version, its index, a line break and its parts.
constexpr std::size_t named_bytes = 20;

std::string unsealed(std::string_view file) {
  std::uint32_t index_bytes = 0;
  std::memcpy(&index_bytes, &file[named_bytes], sizeof index_bytes);
  std::string rest(file.substr(32, file.size() - 32 - sizeof(runtime::Digest)));
  return std::string(file.substr(0, named_bytes)) + rest.insert(index_bytes, "\n");
}

std::string sealed(const std::string& input) {
  const std::size_t index_end = input.find('\n', named_bytes);
  if (index_end == std::string::npos) return input;
  const auto index_bytes = static_cast<std::uint32_t>(index_end - named_bytes);
  const std::uint64_t parts_bytes = input.size() - index_end - 1;
  std::string file = std::string(input).erase(index_end, 1);
  file.insert(named_bytes, runtime::bytes_of(parts_bytes))
      .insert(named_bytes, runtime::bytes_of(index_bytes));
  return file += runtime::bytes_of(runtime::sha256(file));
}

Op doubling() { return parse("op twice<T = f32>(x: T[4]) -> (y: T[4]) { y[n] = 2 * x[n] }").op(); }

Seeds bundle_seeds() { return {unsealed(precompile({{doubling()}}, {{90}}).bytes())}; }

void read_bundle(const std::string& input) {
  const Bundle bundle = Bundle::from_bytes(sealed(input));
  for (const Recipe& recipe : bundle.recipes()) describe(recipe);
  Runtime({.device = Device::sim, .bundles = {bundle}, .never_compile = true})
      .inspect(doubling(), {});
}

Seeds plan_seeds() {
  const Op op = builtin("spmm").op();
  Seeds seeds;
  for (const char* path : {"rows", "tiles", "segments", "dynamic"}) {
    const PlanOptions options{{{"path", path}, {"reorder", "similarity"}}};
    const Report report = simulator().inspect(op, small_bindings(op), options);
    seeds.push_back(unsealed(SavedPlan(op, small_bindings(op), report).bytes()));
  }
  return seeds;
}

void read_plan(const std::string& input) {
  static const Op op = builtin("spmm").op();
  simulator().inspect(op, small_bindings(op), {.saved = SavedPlan::from_bytes(sealed(input))});
}

// A cache with one profile, whose file each input replaces.
struct Tuned {
  test::Scratch cache;
  Runtime runtime{{.device = Device::sim, .cache_directory = cache.path()}};
  Op op = builtin("spmm").op();
  std::string file =
      tune(runtime, op, small_bindings(op), {.seconds = 0}).profile.substr(cache.path().size());
  std::string bytes = cache.read(file);
};

const Tuned& tuned() {
  static const Tuned once;
  return once;
}

Seeds profile_seeds() { return {unsealed(tuned().bytes)}; }

void read_profile(const std::string& input) {
  const auto& [cache, runtime, op, file, bytes] = tuned();
  cache.write(file, sealed(input));
  if (runtime.inspect(op, small_bindings(op)).steps[0].chosen_by != "profile") reject("skipped");
}

// A module is loaded and never run, so one use of each instruction says as much as the whole
// kernel.
std::string without_repeats(const std::string& ptx) {
  static const std::regex statement(R"(\s*(//|\.loc|\.global|[a-z][\w.:]*(?=\s.*;$)).*)");
  std::set<std::string> seen;
  std::string kept;
  std::istringstream lines(ptx.substr(0, ptx.find("\t.section")));
  for (std::string line; std::getline(lines, line);) {
    std::smatch match;
    if (!std::regex_match(line, match, statement) || seen.insert(match[1]).second)
      kept += line + "\n";
  }
  return kept;
}

Seeds ptx_seeds() {
  Seeds seeds;
  for (const Op& op : {doubling(), builtin("gcn").op(), builtin("sddmm").op()}) {
    const Plan plan = simulator().plan(op, small_bindings(op), {.packed_tensors = true});
    for (const KernelReport& kernel : plan.report().kernels)
      seeds.push_back(without_repeats(kernel.ptx));
  }
  return seeds;
}

void read_ptx(const std::string& text) {
  static CUcontext context = nullptr;
  if (context == nullptr && cuInit(0) == CUDA_SUCCESS) cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  CUmodule module = nullptr;
  const CUresult result = cuModuleLoadData(&module, text.c_str());
  if (result == CUDA_SUCCESS) return static_cast<void>(cuModuleUnload(module));
  fail(result == CUDA_ERROR_UNKNOWN ? Error::Kind::internal : Error::Kind::input, "status {}",
       static_cast<int>(result));
}

}  // namespace

bool Target::takes(std::string_view bytes) const {
  try {
    read(std::string(bytes));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::internal) throw;
    return false;
  }
  return true;
}

const std::map<std::string, Target>& targets() {
  static const auto all = [] {
    std::map<std::string, Target> both = file_targets();
    both.insert({{"bundle", {bundle_seeds, read_bundle}},
                 {"plan", {plan_seeds, read_plan}},
                 {"profile", {profile_seeds, read_profile}},
                 {"ptx", {ptx_seeds, read_ptx}},
                 {"spec", {spec_seeds, read_spec}}});
    return both;
  }();
  return all;
}

}  // namespace spartile::fuzz
