#include <random>

#include "tests/support/plans.hpp"
#include "tests/support/scratch.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

// Rows of eight kinds, interleaved, so that reordering pays.
Pattern interleaved(int first_column = 0) {
  Rows rows(256);
  for (int row = 0; row < 256; ++row) {
    for (int entry = 0; entry < 16; ++entry)
      rows[row].push_back(row % 8 * 32 + first_column + entry);
  }
  return pattern_of(256, rows);
}

}  // namespace

TEST_CASE("a saved plan gives the same kernels and order of rows, without the search") {
  const Op op = parse(R"(op f(A: sparse f32[M, M], X: f32[M, N]) -> (Y: f32[M, N]) {
    let H[i, n] = sum(k in A[i]: A[i, k] * X[k, n])
    Y[i, n] = max(k in A[:, i]: H[k, n])
  })")
                    .op();
  const Bindings bindings{{"A", interleaved()}, {"N", GENERATE(1, 24, 256)}};
  const std::string path = GENERATE("rows", "tiles", "segments");
  const Report first =
      device().inspect(op, bindings, {{{"path", path}, {"reorder", "similarity"}}});
  const Report second = device().inspect(
      op, bindings, {.saved = SavedPlan::from_bytes(SavedPlan(op, bindings, first).bytes())});
  CHECK(sources_of(second) == sources_of(first));
  REQUIRE(second.steps.size() == 2);
  for (std::size_t step = 0; step < 2; ++step) {
    CHECK(second.steps[step].chosen_by == "saved");
    CHECK(second.steps[step].row_order == first.steps[step].row_order);
  }
}

TEST_CASE("a plan that was saved with other steps keeps its order of rows") {
  const Op op = builtin("spmm").op();
  const Bindings bindings{{"A", interleaved()}, {"N", 16}};
  Report report = device().inspect(op, bindings, {{{"path", "tiles"}, {"reorder", "similarity"}}});
  std::ranges::shuffle(report.steps[0].row_order, std::mt19937(1));
  report.steps.insert(report.steps.begin(), {.schedule = {{"path", "rows"}}, .name = "gone"});
  Plan plan = device().plan(op, bindings, {.saved = SavedPlan(op, bindings, report)});
  require_right(device(), plan, op, bindings);
  CHECK(main_step(plan.report()).row_order == report.steps[1].row_order);
}

TEST_CASE("the saved order is the one that runs, at other widths and in other layouts too") {
  const Op op = builtin("spmm").op();
  const Bindings bindings{{"A", interleaved()}, {"N", 16}};
  Report report = device().inspect(op, bindings, {{{"path", "tiles"}, {"reorder", "similarity"}}});
  std::ranges::shuffle(report.steps[0].row_order, std::mt19937(1));  // No search would find this.
  const Scratch scratch;
  SavedPlan(op, bindings, report).write(scratch / "my.plan");
  const PlanOptions options{.saved = SavedPlan::load(scratch / "my.plan")};

  Plan plan = device().plan(op, bindings, options);
  require_right(device(), plan, op, bindings);
  CHECK(plan.save().bytes() == scratch.read("my.plan"));

  const auto step_for = [&](const Bindings& others, const Settings& schedule = {}) {
    StepReport step =
        main_step(device().inspect(op, others, {schedule, false, false, options.saved}));
    CHECK(step.row_order == report.steps[0].row_order);
    return step.chosen_by;
  };
  CHECK(step_for({{"A", interleaved()}, {"N", 128}}) == "model");
  CHECK(step_for(bindings, {{"path", "segments"}}) == "spec");
  CHECK(step_for({{"A", interleaved()},
                  {"B", TensorView(nullptr, ScalarType::f32, {256, 16}, {1, 256})}}) == "saved");
}

TEST_CASE("a saved plan is checked against its op and its pattern") {
  const Op op = builtin("spmm").op();
  const Bindings bindings{{"A", interleaved()}, {"N", 16}};
  const SavedPlan saved(op, bindings, device().inspect(op, bindings));
  const auto error_for = [&](const char* spec, const Pattern& pattern) {
    return refusal([&] {
      device().plan(builtin(spec).op(), {{"A", pattern}, {"N", 16}}, {.saved = saved});
    });
  };
  CHECK_THAT(error_for("spmm", interleaved(1)),
             contains("4096 entries, and here they lie elsewhere"));
  CHECK_THAT(error_for("spmm", hub(5)), contains("and here 5 by 5 with 9 entries"));
  CHECK_THAT(error_for("gcn", interleaved()), contains("is for the op 'spmm', not 'gcn'"));

  const Scratch scratch;
  CHECK_THAT(refusal([&] { saved.write(scratch / "absent/my.plan"); }), contains("cannot write"));
  CHECK_THAT(refusal([&] { saved.write(scratch.path()); }), contains("not a regular file"));
  CHECK_THAT(refusal([&] { SavedPlan::load(scratch / "absent"); }),
             contains("cannot read the plan"));
}
