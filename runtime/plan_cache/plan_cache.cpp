// Which plan a request gets, and when its patterns are promoted from single-use to planned.
#include "spartile/plan_cache.hpp"

#include <bit>

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "dsl/ranges.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/plan_cache/key.hpp"
#include "runtime/plan_cache/plan_list.hpp"

namespace spartile {

using runtime::PlanList;

struct [[gnu::visibility("hidden")]] CachedPattern::State {
  // Checked and copied once, for all of its plans.
  Pattern planned(const PlanRequest& request) {
    const auto copy = [&]<class Index>(Index) {
      const auto indices = [](std::span<const std::byte> bytes) {
        return std::span(reinterpret_cast<const Index*>(bytes.data()),
                         bytes.size() / sizeof(Index));
      };
      const auto offsets = indices(arrays.offsets);
      const auto columns = indices(arrays.column_indices);
      return is_on_host ? Pattern(arrays.rows, arrays.columns, offsets, columns)
                        : request.runtime.device_pattern(arrays.rows, arrays.columns, offsets,
                                                         columns, request.stream);
    };
    const std::scoped_lock lock(mutex);
    if (!pattern) pattern = arrays.index_bytes == 4 ? copy(std::int32_t{}) : copy(std::int64_t{});
    return *pattern;
  }

  static inline std::atomic<std::uint64_t> next_id = 0;

  PatternView arrays;
  Reuse reuse;
  bool is_on_host;
  std::uint64_t id = next_id++;  // Unlike its address, no later pattern has it.
  PlanList plans;
  std::mutex mutex;
  std::optional<Pattern> pattern;
};

struct [[gnu::visibility("hidden")]] PlanCache::State {
  enum class Stage { single_use, before_promotion, planned };

  static Stage first_stage(const PlanRequest& request) {
    const auto path_in = [](const Settings& schedule) {
      const auto found = std::ranges::find(schedule, "path", &Settings::value_type::first);
      return found == schedule.end() ? "" : found->second;
    };
    const auto any_pattern = [&](const auto& predicate) {
      return std::ranges::any_of(
          request.patterns, [&](const auto& named) { return predicate(*named.second.state_); });
    };
    std::string path = path_in(request.options.schedule);
    if (path.empty()) {
      if (any_pattern([](const auto& pattern) { return pattern.reuse == Reuse::never; })) {
        return Stage::single_use;
      }
      path = path_in(request.op.schedule());
    }
    if (!path.empty()) return path == "dynamic" ? Stage::single_use : Stage::planned;

    // Inspecting arrays on the host needs no wait. The simulator behaves as a GPU would.
    const Device device = request.runtime.device().device;
    const bool starts_single_use = any_pattern([&](const auto& pattern) {
      return pattern.reuse == Reuse::automatic &&
             (device == Device::sim || (device == Device::cuda && !pattern.is_on_host));
    });
    return starts_single_use ? Stage::before_promotion : Stage::planned;
  }

  // A single-use plan takes any rows and columns up to its capacity, unless they shape a range.
  static void fix_extents_of_ranges(PlanRequest & request, const std::string& name,
                                    const PatternView& arrays) {
    const std::vector<dsl::Tensor>& tensors = Internals::of(request.op).tensors;
    std::vector<std::string> fixed;
    for (const dsl::Tensor& tensor : tensors) {
      for (const dsl::Extent& extent :
           tensor.band ? extents_of_band(tensor) : std::vector<dsl::Extent>())
        extent.collect_names(fixed);
    }
    const auto pattern = std::ranges::find(tensors, name, &dsl::Tensor::name);
    if (pattern == tensors.end() || pattern->form != dsl::Tensor::Form::sparse) return;
    for (const int axis : {0, 1}) {
      if (const std::string& extent = pattern->shape[axis].name(); contains(fixed, extent))
        request.bindings.emplace(extent, axis == 0 ? arrays.rows : arrays.columns);
    }
  }

  // Moves the patterns to the bindings.
  static PlanRequest resolve(PlanRequest request, Stage stage) {
    for (const auto& [name, pattern] : std::exchange(request.patterns, {})) {
      if (request.bindings.contains(name)) reject("'{}' is given twice", name);
      if (stage == Stage::planned) {
        request.bindings.emplace(name, pattern.state_->planned(request));
        continue;
      }
      const PatternView& arrays = pattern.state_->arrays;
      fix_extents_of_ranges(request, name, arrays);
      request.bindings.emplace(name,
                               SingleUse{capacity_for(arrays.rows), capacity_for(arrays.columns),
                                         capacity_for(arrays.entries())});
      Settings& schedule = request.options.schedule;
      if (std::ranges::count(schedule, "path", &Settings::value_type::first) == 0) {
        schedule.emplace_back("path", "dynamic");
      }
    }
    return request;
  }

  static PlanList::Value make_plan(PlanRequest resolved) {
    auto value = std::make_shared<CachedPlan::State>();
    value->shared = std::make_shared<runtime::SharedPlan>(std::move(resolved));
    return value;
  }

  // Returns null where it would have to plan and may not.
  PlanList::Value lookup(const PlanRequest& request, bool may_plan) {
    std::string key = runtime::plan_key(request);
    for (const auto& [name, pattern] : request.patterns) {
      const std::uint64_t id = pattern.state_->id;
      key.append(name).append(1, '\0').append(reinterpret_cast<const char*>(&id), sizeof id);
    }
    PlanList& list = request.patterns.empty() ? plans : request.patterns[0].second.state_->plans;
    PlanList::Value kept = list.find(key);
    if (kept && !(request.may_promote && kept->is_due_for_promotion())) return kept;

    const Stage stage = kept || request.patterns.empty() ? Stage::planned : first_stage(request);
    PlanList::Value made;
    try {
      if (stage != Stage::planned) {
        made = share_single_use_plan(request, stage, may_plan);
      } else if (may_plan) {
        made = make_plan(resolve(request, stage));
      }
    } catch (const OutOfMemory&) {
      if (!kept) throw;
      kept->may_be_promoted = false;
      return kept;
    }
    if (made) list.insert(key, made, options);
    return made;
  }

  PlanList::Value share_single_use_plan(const PlanRequest& request, Stage stage, bool may_plan) {
    const PlanList::Value common = lookup(resolve(request, stage), may_plan);
    if (!common) return nullptr;
    auto own = std::make_shared<CachedPlan::State>();
    own->shared = common->shared;
    for (const auto& [name, pattern] : request.patterns) {
      own->single_use.emplace_back(name, pattern.state_->arrays);
    }
    own->may_be_promoted = stage == Stage::before_promotion;
    own->runs_left = options.runs_before_promotion;
    return own;
  }

  PlanCacheOptions options;
  PlanList plans;
};

CachedPattern::CachedPattern(const PatternView& arrays, Reuse reuse, bool is_on_host)
    : state_(new State{arrays, reuse, is_on_host}) {}

std::size_t CachedPattern::size() const { return state_->plans.size(); }

PlanCache::PlanCache(const PlanCacheOptions& options) : state_(new State{options}) {}

CachedPlan PlanCache::get(const PlanRequest& request) const {
  return CachedPlan(state_->lookup(request, /*may_plan=*/true));
}

std::optional<CachedPlan> PlanCache::find(const PlanRequest& request) const {
  PlanList::Value kept = state_->lookup(request, /*may_plan=*/false);
  return kept ? std::optional(CachedPlan(std::move(kept))) : std::nullopt;
}

void PlanCache::erase(const PlanRequest& request) const {
  state_->plans.erase(request.op);
  for (const auto& [name, pattern] : request.patterns) pattern.state_->plans.erase(request.op);
}

std::size_t PlanCache::size() const { return state_->plans.size(); }

PlanRequest PlanCache::promoted(const PlanRequest& request) {
  const bool is_single_use = State::first_stage(request) == State::Stage::single_use;
  return State::resolve(request, is_single_use ? State::Stage::single_use : State::Stage::planned);
}

std::int64_t PlanCache::capacity_for(std::int64_t count) {
  const std::uint64_t clamped = std::clamp<std::int64_t>(count, 64, INT32_MAX);
  return std::min<std::int64_t>(std::bit_ceil(clamped), INT32_MAX);
}

}  // namespace spartile
