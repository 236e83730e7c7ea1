// Kernels compiled ahead of time. docs/bundles.md is the manual.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spartile/report.hpp"
#include "spartile/spec.hpp"

namespace spartile {

/// An op, and all that its kernels depend on apart from patterns.
struct Recipe {
  Op op;
  /// Types, and the extents that are compiled in, such as widths.
  Bindings bindings;
  Settings schedule;  ///< As in `PlanOptions`.
  /// The matrices that plans will be shown in column-major order.
  std::vector<std::string> column_major;
};

/// Reads words as `spartile precompile` takes them: specs, `NAME=VALUE,...`, `--op NAME`,
/// `--set KEY=VALUE,...` and `--column-major NAME`. Comma lists give every combination.
SPARTILE_API std::vector<Recipe> parse_recipes(const std::vector<std::string>& words);

/// Reads a file with such words on each line. Its specs' paths start from its own folder.
SPARTILE_API std::vector<Recipe> read_manifest(const std::string& path);

/// The words for one recipe.
SPARTILE_API std::string describe(const Recipe& recipe);

struct BundledKernel {
  std::string name;
  int architecture = 0;
  std::size_t bytes = 0;  ///< As stored.
};

/// Recipes with their specs and their compiled kernels. It is immutable and cheap to copy.
class SPARTILE_API Bundle {
 public:
  /// These refuse a damaged or newer bundle. The bytes are copied, and `name` is for messages.
  static Bundle load(const std::string& path);
  static Bundle from_bytes(std::string_view bytes, std::string name = "<bundle>");

  std::string_view bytes() const;
  /// A failure leaves an existing file as it was.
  void write(const std::string& path) const;

  /// An op of its recipes, so that a host need not ship the spec.
  Op op(const std::string& name) const;

  const std::vector<Recipe>& recipes() const;
  const std::vector<int>& architectures() const;
  std::vector<BundledKernel> kernels() const;
  /// A line for each of the tuner's profiles that it holds.
  std::vector<std::string> profiles() const;

  /// The versions of Spartile and of NVRTC that built it, the latter as in `CompilerInfo`.
  const std::string& release() const;
  int compiler_version() const;
  /// Whether it was built from this library's templates. If not, only its recipes are of use.
  bool is_current() const;

  struct Contents;

 private:
  friend struct Internals;
  explicit Bundle(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
  std::shared_ptr<const Contents> contents_;
};

struct PrecompileOptions {
  std::vector<int> architectures;  ///< Such as 90 for sm_90. At least one.
  int threads = 0;                 ///< 0 is one for each core.
  /// As in `RuntimeOptions`. Kernels found there are not compiled again.
  std::optional<std::string> cache_directory;
  /// Called after each kernel, on any thread, but for one at a time.
  std::function<void(std::size_t done, std::size_t total, const BundledKernel& kernel)> progress;
  /// The bundle takes the profiles that suit its recipes, and their kernels, from these bundles,
  /// and unless this says otherwise, from the cache's folder.
  bool ignore_cached_profiles = false;
  std::vector<Bundle> profiles_from;
};

/// Compiles what the recipes need for any pattern. It takes NVRTC, but no GPU and no driver.
SPARTILE_API Bundle precompile(const std::vector<Recipe>& recipes,
                               const PrecompileOptions& options);

/// A plan needs a kernel that no bundle has and that cannot be compiled. The message gives the
/// command that adds it.
class SPARTILE_API MissingKernel : public Error {
 public:
  explicit MissingKernel(const std::string& message) : Error(Kind::device, message) {}
};

}  // namespace spartile
