#include "cli/json.hpp"

#include <cmath>
#include <cstdio>

#include "cli/print.hpp"

namespace spartile::cli {
namespace {

Json step_json(const StepReport& step) {
  const Json schedule = schedule_json(step.schedule);
  Json statistics = Json::object();
  for (const auto& [name, value] : step.statistics) {
    statistics[name] = value == std::floor(value) ? Json(std::llround(value)) : Json(value);
  }
  Json candidates = Json::array();
  for (const CandidateReport& candidate : step.candidates) {
    candidates.push_back(
        candidate.obstacle.empty()
            ? Json{{"name", candidate.name}, {"relative_cost", candidate.relative_cost}}
            : Json{{"name", candidate.name}, {"obstacle", candidate.obstacle}});
  }
  return {{"name", step.name},           {"summary", step.summary},  {"schedule", schedule},
          {"chosen_by", step.chosen_by}, {"statistics", statistics}, {"candidates", candidates},
          {"reasons", step.reasons},     {"foreseen", step.foreseen}};
}

}  // namespace

Json schedule_json(const Settings& schedule) {
  Json object = Json::object();
  for (const auto& [key, value] : schedule) {
    object[key] = Json::accept(value) ? Json::parse(value) : Json(value);
  }
  return object;
}

Json estimate_json(const Estimate& estimate, std::string_view basis) {
  return {
      {"estimated_us", estimate.us}, {"bound_by", estimate.bound_by}, {"estimated_from", basis}};
}

Json plan_json(const Op& op, const DeviceInfo& device, const Report& report) {
  Json object{{"op", op.name()}, {"device", name_of(device.device)}, {"device_name", device.name}};
  if (device.architecture != 0) {
    object["architecture"] = "sm_" + std::to_string(device.architecture);
  }
  object["plan_ms"] = report.plan_ms;
  if (report.estimate) {
    object["workspace_bytes"] = report.workspace_bytes;
    object["intermediates"] = Json::array();
  }
  for (const auto& [name, type, bytes, holds] : report.intermediates)
    object["intermediates"].push_back(
        {{"name", name}, {"type", type}, {"bytes", bytes}, {"holds", holds}});
  object.update(step_json(report.steps[report.main_step]));
  object.erase("foreseen");
  if (report.estimate) object.update(estimate_json(*report.estimate, "plan"));
  for (const StepReport& step : report.steps) {
    Json& added = object["steps"].emplace_back(step_json(step));
    if (!report.estimate) continue;
    added.update(estimate_json(step.estimate, "plan"));
    added["launches"] = step.foreseen.size();
    if (!step.warning.empty()) added["warning"] = step.warning;
  }
  return object;
}

void print_json(const Json& object) {
  // A path or a line of a spec need not be UTF-8, and may hold codes that a terminal obeys.
  std::puts(object.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace).c_str());
}

}  // namespace spartile::cli
