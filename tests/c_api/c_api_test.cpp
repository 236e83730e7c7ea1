#include <array>
#include <memory>

#include "spartile/spartile.h"
#include "tests/support/plans.hpp"
#include "tests/support/scratch.hpp"

namespace {

// The handle that `create` makes, with its result as the last argument.
template <class Handle, class Create, class... Arguments>
auto own(void (*destroy)(Handle*), Create create, Arguments... arguments) {
  Handle* handle = nullptr;
  const spartile_status status = create(arguments..., &handle);
  CAPTURE(spartile_last_error());
  REQUIRE(status == SPARTILE_OK);
  return std::unique_ptr<Handle, void (*)(Handle*)>(handle, destroy);
}

std::string failure(spartile_status status, spartile_status expected = SPARTILE_ERROR_INPUT) {
  CHECK(status == expected);
  return spartile_last_error();
}

constexpr const char* spec = R"(op f(scale: f32, A: sparse f32[M, M], x: f32[M]) -> (y: f32[M]) {
  let h[i] = sum(k in A[i]: A[i, k] * x[k])
  y[i] = scale * sum(k in A[i]: h[k])
})";

constexpr std::array<std::int64_t, 3> offsets{0, 1, 2};
constexpr std::array<std::int64_t, 2> columns{1, 0};
constexpr spartile_csr exchange{sizeof exchange, 2, 2, 2, offsets.data(), columns.data(), 8};

constexpr const char* product = R"(op f(scale: f32, A: sparse[M, M], x: f32[M]) -> (y: f32[M]) {
  y[i] = scale * sum(k in A[i]: x[k])
})";

auto runtime_on(spartile_device device) {
  const spartile_runtime_options options{.struct_size = sizeof options, .device = device};
  return own(spartile_runtime_destroy, spartile_runtime_create, &options);
}

auto bindings_with(const spartile_csr& a) {
  const auto pattern = own(spartile_pattern_destroy, spartile_pattern_from_host, &a);
  auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_pattern(bindings.get(), "A", pattern.get()) == SPARTILE_OK);
  return bindings;
}

void count_progress(std::size_t done, std::size_t /*total*/, void* user) {
  *static_cast<std::size_t*>(user) = done;
}

}  // namespace

TEST_CASE("the C API runs from a bundle, with a device's pattern, a saved plan and a workspace") {
  const spartile::Bundle built =
      spartile::precompile({{spartile::parse(spec).op(), {}, {{"path", "rows"}}}}, {{90}});
  const auto bundle = own(spartile_bundle_destroy, spartile_bundle_from_bytes, built.bytes().data(),
                          built.bytes().size());
  spartile_bundle* const bundles = bundle.get();
  const spartile_runtime_options options{.struct_size = sizeof options,
                                         .device = SPARTILE_DEVICE_SIM,
                                         .bundles = &bundles,
                                         .bundle_count = 1,
                                         .never_compile = 1};
  const auto runtime = own(spartile_runtime_destroy, spartile_runtime_create, &options);
  const auto on_device = [&](const auto& values) {
    auto buffer =
        own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), sizeof values);
    REQUIRE(spartile_buffer_upload(buffer.get(), values.data()) == SPARTILE_OK);
    return buffer;
  };

  const auto device_offsets = on_device(offsets);
  const auto device_columns = on_device(columns);
  spartile_csr csr = exchange;
  csr.offsets = spartile_buffer_data(device_offsets.get());
  csr.column_indices = spartile_buffer_data(device_columns.get());
  const auto pattern =
      own(spartile_pattern_destroy, spartile_pattern_from_device, runtime.get(), &csr, nullptr);
  const auto op = own(spartile_op_destroy, spartile_op_from_bundle, bundle.get(), "f");
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_pattern(bindings.get(), "A", pattern.get()) == SPARTILE_OK);
  REQUIRE(spartile_bindings_set_schedule(bindings.get(), "path", "rows") == SPARTILE_OK);

  const spartile::test::Scratch scratch;
  const std::string path = scratch / "f.plan";
  const auto first = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                         bindings.get(), nullptr);
  const auto saved = own(spartile_saved_plan_destroy, spartile_plan_save, first.get());
  REQUIRE(spartile_saved_plan_write(saved.get(), path.c_str()) == SPARTILE_OK);
  const auto loaded = own(spartile_saved_plan_destroy, spartile_saved_plan_load, path.c_str());
  const void* bytes = nullptr;
  std::size_t size = 0;
  REQUIRE(spartile_saved_plan_bytes(loaded.get(), &bytes, &size) == SPARTILE_OK);
  const auto copy = own(spartile_saved_plan_destroy, spartile_saved_plan_from_bytes, bytes, size);
  const spartile_plan_options planning{sizeof planning, copy.get(), 0, 1};
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), &planning);
  CHECK_THAT(spartile_plan_schedule(plan.get()), contains("path=rows reorder="));

  const std::size_t needed = spartile_plan_workspace_bytes(plan.get());
  const auto workspace =
      own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), needed);
  REQUIRE(spartile_plan_set_workspace(plan.get(), spartile_buffer_data(workspace.get()), needed) ==
          SPARTILE_OK);
  const auto a = on_device(std::array{2.0F, 3.0F});
  const auto x = on_device(std::array{5.0F, 0.0F, 7.0F});
  std::array<float, 2> result{};
  const auto y = on_device(result);
  const std::int64_t two = 2;
  double scale = 10;
  const std::array<spartile_argument, 4> arguments{
      {{"A", {spartile_buffer_data(a.get()), SPARTILE_F32, 1, &two}},
       {"scale", {&scale, SPARTILE_F64}},
       {"x", {spartile_buffer_data(x.get()), SPARTILE_F32, 1, &two, &two}},
       {"y", {spartile_buffer_data(y.get()), SPARTILE_F32, 1, &two}}}};
  REQUIRE(spartile_plan_bind(plan.get(), arguments.data(), 1, nullptr) == SPARTILE_OK);
  CHECK_THAT(failure(spartile_plan_run(plan.get(), &arguments[1], 2, nullptr)),
             contains("needs 'y'"));
  REQUIRE(spartile_plan_run(plan.get(), &arguments[1], 3, nullptr) == SPARTILE_OK);
  REQUIRE(spartile_runtime_synchronize(runtime.get()) == SPARTILE_OK);
  REQUIRE(spartile_buffer_download(y.get(), result.data()) == SPARTILE_OK);
  CHECK(result == std::array{150.0F, 140.0F});

  spartile_plan* missing = first.get();
  REQUIRE(spartile_bindings_set_schedule(bindings.get(), "threads", "32") == SPARTILE_OK);
  CHECK_THAT(
      failure(spartile_plan_create(runtime.get(), op.get(), bindings.get(), nullptr, &missing),
              SPARTILE_ERROR_MISSING_KERNEL),
      contains("spartile precompile"));
  CHECK(missing == nullptr);
}

TEST_CASE("the C API gives one plan a new pattern for each run") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_CPU);
  const auto op = own(spartile_op_destroy, spartile_op_builtin, "connected_components", nullptr);
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_single_use(bindings.get(), "G", 9, 9, 9) == SPARTILE_OK);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);
  const auto components_of = [&](const spartile_csr& graph) {
    std::array<std::int32_t, 2> labels{};
    const spartile_argument output{"component", {labels.data(), SPARTILE_I32, 1, &graph.rows}};
    REQUIRE(spartile_plan_bind_pattern(plan.get(), "G", &graph, nullptr) == SPARTILE_OK);
    REQUIRE(spartile_plan_run(plan.get(), &output, 1, nullptr) == SPARTILE_OK);
    return labels;
  };
  spartile_csr loops = exchange;
  loops.column_indices = offsets.data();
  CHECK(components_of(exchange) == std::array{0, 0});
  CHECK(components_of(loops) == std::array{0, 1});
}

TEST_CASE("the C API turns each mistake into a status and a message") {
  spartile_op* op = nullptr;
  CHECK_THAT(failure(spartile_op_parse("op f(", nullptr, &op), SPARTILE_ERROR_SPEC),
             contains(":1:"));
  CHECK_THAT(failure(spartile_op_parse(nullptr, nullptr, &op)), contains("the text is null"));
  CHECK_THAT(failure(spartile_op_builtin("spmm", nullptr, nullptr)), contains("result is null"));
  CHECK_THAT(failure(spartile_op_load("absent.spt", nullptr, &op)), contains("cannot read"));
  CHECK_THAT(failure(spartile_plan_run(nullptr, nullptr, 0, nullptr)), contains("plan is null"));
  spartile_bundle* bundle = nullptr;
  CHECK_THAT(failure(spartile_bundle_from_bytes(nullptr, 0, &bundle)), contains("not a Spartile"));
  CHECK_THAT(failure(spartile_bundle_load("absent", &bundle)), contains("cannot read the bundle"));

  const auto pattern_error = [](auto spartile_csr::*field, auto value) {
    spartile_csr csr = exchange;
    csr.*field = value;
    spartile_pattern* pattern = nullptr;
    return failure(spartile_pattern_from_host(&csr, &pattern));
  };
  CHECK_THAT(pattern_error(&spartile_csr::struct_size, 0), contains("sizeof(spartile_csr)"));
  CHECK_THAT(pattern_error(&spartile_csr::index_bytes, 0), contains("4 or 8"));
  CHECK_THAT(pattern_error(&spartile_csr::rows, -1), contains("not -1"));
  CHECK_THAT(pattern_error(&spartile_csr::columns, 1), contains("has column 1"));
  CHECK_THAT(pattern_error(&spartile_csr::offsets, nullptr), contains("offsets is null"));

  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  CHECK_THAT(failure(spartile_bindings_set_type(bindings.get(), "T", 0)),
             contains("no spartile_type"));
  const spartile_tensor tensor{nullptr, SPARTILE_F32, 9, offsets.data()};
  CHECK_THAT(failure(spartile_bindings_set_tensor(bindings.get(), "x", &tensor)),
             contains("8 axes"));

  spartile_runtime* runtime = nullptr;
  const spartile_runtime_options options{.struct_size = sizeof options,
                                         .device = SPARTILE_DEVICE_SIM,
                                         .has_ordinal = 1,
                                         .ordinal = 99};
  CHECK_THAT(failure(spartile_runtime_create(&options, &runtime), SPARTILE_ERROR_DEVICE),
             contains("device 99"));
}

TEST_CASE("the C API takes the structs of older and newer headers") {
  struct {
    spartile_runtime_options known{.device = SPARTILE_DEVICE_SIM, .has_ordinal = 1, .ordinal = 1};
    std::int64_t later = 0;
  } options;
  const auto architecture_with = [&](std::size_t size) {
    options.known.struct_size = size;
    const auto runtime = own(spartile_runtime_destroy, spartile_runtime_create, &options.known);
    spartile_runtime_info info{.struct_size = offsetof(spartile_runtime_info, multiprocessors),
                               .multiprocessors = -1};
    REQUIRE(spartile_runtime_get_info(runtime.get(), &info) == SPARTILE_OK);
    CHECK(info.multiprocessors == -1);
    return info.architecture;
  };
  CHECK(architecture_with(offsetof(spartile_runtime_options, has_ordinal)) == 90);
  CHECK(architecture_with(sizeof options) == 80);
  options.later = 1;
  spartile_runtime* runtime = nullptr;
  CHECK_THAT(failure(spartile_runtime_create(&options.known, &runtime)), contains("does not have"));
}

TEST_CASE("the C API's log callback gets the levels that it asked for, until it is taken back") {
  std::string log;
  const auto append = [](spartile_log_level level, const char* message, void* user) {
    *static_cast<std::string*>(user) += std::to_string(level) + " " + message + "\n";
  };
  const spartile::test::Scratch scratch;
  const auto log_of_compiling = [&](int value) {
    log.clear();
    spartile::Runtime(
        {.device = spartile::Device::sim, .cache_directory = scratch.write("file", "")})
        .plan(spartile::parse("op f() -> (y: f32) { y = " + std::to_string(value) + " }").op(), {});
    return log;
  };
  REQUIRE(spartile_set_log_callback(append, SPARTILE_LOG_INFO, &log) == SPARTILE_OK);
  CHECK_THAT(log_of_compiling(601),
             contains("1 compiled spartile_f") && contains("2 cannot write"));
  REQUIRE(spartile_set_log_callback(append, SPARTILE_LOG_WARNING, &log) == SPARTILE_OK);
  CHECK_THAT(log_of_compiling(602), !contains("1 compiled") && contains("2 cannot write"));
  REQUIRE(spartile_set_log_callback(nullptr, 0, nullptr) == SPARTILE_OK);
  CHECK(log_of_compiling(603).empty());
}

TEST_CASE("the C API voxelizes points, and transposes a window") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_CPU);
  const auto voxels =
      own(spartile_voxels_destroy, spartile_voxels_of_points, runtime.get(), 3, 2, nullptr);
  const spartile_window window{.size = {2, 2, 2}, .stride = {2, 2, 2}};
  const auto finer =
      own(spartile_voxels_destroy, spartile_voxels_transposed, voxels.get(), &window, 0);
  std::array<float, 9> points{0.1F, 0, 0, 5, 0, 0, 0.2F, 0, 0};
  std::array<std::int64_t, 2> shape{3, 3};
  const spartile_tensor frame{points.data(), SPARTILE_F32, 2, shape.data()};
  const std::array size{0.5, 0.5, 0.5};
  REQUIRE(spartile_voxels_voxelize(voxels.get(), &frame, size.data(), nullptr, nullptr, nullptr,
                                   nullptr) == SPARTILE_OK);
  const std::int32_t* rows = nullptr;
  REQUIRE(spartile_voxels_voxel_of_point(voxels.get(), &rows) == SPARTILE_OK);
  CHECK(std::vector(rows, rows + 3) == std::vector{0, 1, 0});
  CHECK(spartile_voxels_voxel_of_point(finer.get(), &rows) != SPARTILE_OK);
  std::int64_t count = 0;
  REQUIRE(spartile_voxels_status(finer.get(), nullptr, &count) == SPARTILE_OK);
  CHECK(count == 16);
}

TEST_CASE("the C API takes frames of voxels") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_CPU);
  const auto fine = own(spartile_voxels_destroy, spartile_voxels_create, runtime.get(), 3, nullptr);
  const spartile_window window{.size = {2, 2, 2}, .stride = {2, 2, 2}};
  const auto coarse = own(spartile_voxels_destroy, spartile_voxels_strided, fine.get(), &window, 0);
  const auto op = own(spartile_op_destroy, spartile_op_parse,
                      "op f(P: voxels[V]) -> (n: i32) { n = sum(v < V: 1) }", nullptr);
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_voxels(bindings.get(), "P", coarse.get()) == SPARTILE_OK);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);

  std::array<std::int32_t, 12> coordinates{0, 0, 0, 1, 1, 1, 8, 0, 0, 9, 0, 0};
  std::array<std::int64_t, 2> shape{3, 3};
  const spartile_tensor frame{coordinates.data(), SPARTILE_I32, 2, shape.data()};
  REQUIRE(spartile_voxels_update(fine.get(), &frame, nullptr, nullptr) == SPARTILE_OK);
  std::int32_t n = 0;
  const spartile_argument output{"n", {&n, SPARTILE_I32}};
  REQUIRE(spartile_plan_run(plan.get(), &output, 1, nullptr) == SPARTILE_OK);
  std::int64_t count = 0;
  REQUIRE(spartile_voxels_status(coarse.get(), nullptr, &count) == SPARTILE_OK);
  CHECK(n == 2);
  CHECK(count == 2);
  CHECK(spartile_voxels_capacity(coarse.get()) == 3);
  CHECK(spartile_voxels_coordinates(coarse.get())[5] == 4);

  shape[0] = 4;
  REQUIRE(spartile_voxels_update(fine.get(), &frame, nullptr, nullptr) == SPARTILE_OK);
  CHECK_THAT(failure(spartile_plan_status(plan.get(), nullptr)),
             contains("over the capacity of 3"));
}

TEST_CASE("the C API reports a fault on the device without being asked") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_SIM);
  const auto op = own(spartile_op_destroy, spartile_op_parse,
                      R"(op f(G: sparse[V, V]) -> (d: f32[V]) {
                           d[v] = 0
                           relax d[v] = min(u in G[:, v]: d[u] - 1) })",
                      nullptr);
  const auto cycle = own(spartile_pattern_destroy, spartile_pattern_from_host, &exchange);
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_pattern(bindings.get(), "G", cycle.get()) == SPARTILE_OK);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);
  const auto d =
      own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), 2 * sizeof(float));
  const std::int64_t vertices = 2;
  const spartile_argument output{"d", {spartile_buffer_data(d.get()), SPARTILE_F32, 1, &vertices}};
  REQUIRE(spartile_plan_run(plan.get(), &output, 1, nullptr) == SPARTILE_OK);
  CHECK_THAT(failure(spartile_runtime_synchronize(runtime.get()), SPARTILE_ERROR_DEVICE),
             contains("did not converge"));
  CHECK(spartile_runtime_synchronize(runtime.get()) == SPARTILE_OK);
  std::uint64_t rounds = 0;
  CHECK(spartile_plan_tally(plan.get(), "rounds", nullptr, &rounds) == SPARTILE_OK);
  CHECK(rounds > 0);
  CHECK_THAT(failure(spartile_plan_tally(plan.get(), "laps", nullptr, &rounds)),
             contains("does not count 'laps'"));
}

TEST_CASE("the C API derives a gradient, and says what it takes") {
  const auto op = own(spartile_op_destroy, spartile_op_parse,
                      "op f(w: f32[N], x: f32[N]) -> (y: f32[N]) { y[n] = w[n] * x[n] }", nullptr);
  const char* input = "x";
  const auto gradient = own(spartile_op_destroy, spartile_op_gradient, op.get(), &input, 1);
  CHECK_THAT(spartile_op_source(gradient.get()), contains("op "));
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_extent(bindings.get(), "N", 2) == SPARTILE_OK);

  // By each parameter's name, or what it is the gradient of.
  std::map<std::string, std::array<float, 2>> values{{"w", {2, 3}}, {"of y", {5, 7}}};
  const std::int64_t two = 2;
  std::vector<spartile_argument> arguments;
  spartile_parameter parameter{sizeof parameter};
  const std::size_t count = spartile_op_parameter_count(gradient.get());
  for (std::size_t index = 0; index < count; ++index) {
    REQUIRE(spartile_op_get_parameter(gradient.get(), index, &parameter) == SPARTILE_OK);
    const std::string of = parameter.gradient_of;
    CHECK(parameter.role == (of == "x" ? SPARTILE_ROLE_OUTPUT : SPARTILE_ROLE_INPUT));
    CHECK((parameter.form == SPARTILE_FORM_DENSE && parameter.has_values == 1));
    spartile_layout layout{};
    REQUIRE(spartile_op_get_layout(gradient.get(), bindings.get(), parameter.name, &layout) ==
            SPARTILE_OK);
    CHECK((layout.type == SPARTILE_F32 && layout.rank == 1 && layout.shape[0] == 2));
    float* const data = values[of.empty() ? parameter.name : "of " + of].data();
    arguments.push_back({parameter.name, {data, SPARTILE_F32, 1, &two}});
  }
  const auto runtime = runtime_on(SPARTILE_DEVICE_CPU);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), gradient.get(),
                        bindings.get(), nullptr);
  REQUIRE(spartile_plan_run(plan.get(), arguments.data(), count, nullptr) == SPARTILE_OK);
  CHECK(values["of x"] == std::array{10.0F, 21.0F});
  CHECK(!values.contains("of w"));

  CHECK_THAT(failure(spartile_op_get_parameter(gradient.get(), count, &parameter)),
             contains("no parameter"));
  spartile_layout layout{};
  CHECK_THAT(failure(spartile_op_get_layout(op.get(), bindings.get(), "z", &layout)),
             contains("takes no tensor 'z'"));
  spartile_op* none = nullptr;
  input = "z";
  CHECK_THAT(failure(spartile_op_gradient(op.get(), &input, 1, &none)), contains("'z'"));
  CHECK_THAT(failure(spartile_op_gradient(op.get(), nullptr, 1, &none)), contains("is null"));
}

TEST_CASE("the C API tunes, and plans with the winner") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_SIM);
  const auto op = own(spartile_op_destroy, spartile_op_parse, product, nullptr);
  const auto bindings = bindings_with(exchange);
  REQUIRE(spartile_bindings_set_schedule(bindings.get(), "path", "rows") == SPARTILE_OK);
  std::size_t progress = 0;
  spartile_tune_options options{.struct_size = sizeof options,
                                .seconds = 1e-3,
                                .no_store = 1,
                                .progress = count_progress,
                                .user = &progress};
  const auto tuning = own(spartile_tuning_destroy, spartile_tune, runtime.get(), op.get(),
                          bindings.get(), nullptr, &options);
  spartile_tuning_info info{sizeof info};
  REQUIRE(spartile_tuning_get_info(tuning.get(), &info) == SPARTILE_OK);
  CHECK((info.is_measured == 0 && info.cost > 0 && info.cost <= info.default_cost));
  CHECK_THAT(info.block, contains("rows"));
  CHECK(std::string(info.profile).empty());
  CHECK(progress > 0);
  spartile_trial trial{sizeof trial};
  REQUIRE(spartile_tuning_get_trial(tuning.get(), 0, &trial) == SPARTILE_OK);
  CHECK((trial.outcome == SPARTILE_TRIAL_RANKED && trial.cost == info.default_cost));
  CHECK_THAT(failure(spartile_tuning_get_trial(tuning.get(), info.trial_count, &trial)),
             contains("no trial"));

  const auto tuned = bindings_with(exchange);
  REQUIRE(spartile_bindings_set_schedule(tuned.get(), "path", "dynamic") == SPARTILE_OK);
  REQUIRE(spartile_tuning_apply(tuning.get(), tuned.get()) == SPARTILE_OK);
  const spartile_plan_options planning{.struct_size = sizeof planning, .ignore_profiles = 1};
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        tuned.get(), &planning);
  CHECK_THAT(spartile_plan_schedule(plan.get()), contains("path=rows"));
  CHECK(spartile_plan_held_bytes(plan.get()) > 0);
  const std::array bound{"x", "y"};
  const spartile_plan_options binding{
      .struct_size = sizeof binding, .bound_inputs = bound.data(), .bound_input_count = 2};
  spartile_plan* refused = nullptr;
  CHECK_THAT(
      failure(spartile_plan_create(runtime.get(), op.get(), tuned.get(), &binding, &refused)),
      contains("no input 'y' to bind once"));

  spartile_tuning* none = nullptr;
  options.seconds = -1;
  CHECK_THAT(failure(spartile_tune(runtime.get(), op.get(), tuned.get(), nullptr, &options, &none)),
             contains("-1 seconds"));
}

TEST_CASE("the C API times a plan on the inputs that it is given") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_CPU);
  const auto op = own(spartile_op_destroy, spartile_op_parse, product, nullptr);
  const auto bindings = own(spartile_bindings_destroy, spartile_bindings_create);
  REQUIRE(spartile_bindings_set_single_use(bindings.get(), "A", 2, 2, 2) == SPARTILE_OK);
  std::array x{5.0F, 7.0F};
  float scale = 10;
  const std::array<spartile_argument, 2> arguments{
      {{"scale", {&scale, SPARTILE_F32}}, {"x", {x.data(), SPARTILE_F32, 1, &exchange.rows}}}};
  const spartile_pattern_argument pattern{"A", &exchange};
  const spartile_inputs inputs{sizeof inputs, arguments.data(), 2, &pattern, 1};
  const auto bench = own(spartile_bench_destroy, spartile_bench_create, runtime.get(), op.get(),
                         bindings.get(), &inputs);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);
  const spartile_bench_options options{.struct_size = sizeof options, .seconds = 1e-3};
  spartile_measurement measured{sizeof measured};
  REQUIRE(spartile_bench_measure(bench.get(), plan.get(), &options, &measured) == SPARTILE_OK);
  CHECK((measured.is_measured == 1 && measured.least_bytes > 0 && measured.counter_count == 0));
  CHECK((measured.time.least_us > 0 && measured.time.least_us <= measured.time.median_us));
  CHECK(std::string(measured.peer).empty());
  const auto y = own(spartile_buffer_destroy, spartile_bench_output, bench.get(), "y");
  std::array<float, 2> result{};
  REQUIRE(spartile_buffer_download(y.get(), result.data()) == SPARTILE_OK);
  CHECK(result == std::array{70.0F, 50.0F});
}

TEST_CASE("the C API counts on the simulator, and a plan outlives the bench that bound it") {
  const auto runtime = runtime_on(SPARTILE_DEVICE_SIM);
  const auto op = own(spartile_op_destroy, spartile_op_parse, product, nullptr);
  const auto bindings = bindings_with(exchange);
  REQUIRE(spartile_bindings_set_schedule(bindings.get(), "path", "rows") == SPARTILE_OK);
  auto bench = own(spartile_bench_destroy, spartile_bench_create, runtime.get(), op.get(),
                   bindings.get(), nullptr);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);
  const spartile_bench_options options{.struct_size = sizeof options, .bind_inputs = 1};
  spartile_measurement measured{sizeof measured};
  REQUIRE(spartile_bench_measure(bench.get(), plan.get(), &options, &measured) == SPARTILE_OK);
  CHECK(measured.is_measured == 0);
  CHECK(std::ranges::any_of(std::span(measured.counters, measured.counter_count),
                            [](const spartile_counter& counter) {
                              return std::string(counter.name) == "launches" && counter.value > 0;
                            }));

  bench.reset();
  const auto y = own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), 8);
  const spartile_argument output{"y",
                                 {spartile_buffer_data(y.get()), SPARTILE_F32, 1, &exchange.rows}};
  CHECK(spartile_plan_run(plan.get(), &output, 1, nullptr) == SPARTILE_OK);
  CHECK(spartile_runtime_synchronize(runtime.get()) == SPARTILE_OK);
}

TEST_CASE("the C API reads matrices and arrays from files") {
  const spartile::test::Scratch scratch;
  const std::string edges = scratch.write("edges.txt", "2.5 0 1\n");
  const std::array names{"weight", "source", "target"};
  const spartile_read_options options{.struct_size = sizeof options,
                                      .columns = names.data(),
                                      .column_count = names.size(),
                                      .undirected = 1,
                                      .type = SPARTILE_F32};
  const auto graph = own(spartile_file_destroy, spartile_file_read, edges.c_str(), &options);
  spartile_file_contents contents{sizeof contents};
  REQUIRE(spartile_file_get_contents(graph.get(), &contents) == SPARTILE_OK);
  REQUIRE(contents.csr != nullptr);
  CHECK((contents.csr->rows == 2 && contents.csr->columns == 2 && contents.csr->entries == 2));
  CHECK(static_cast<const std::int32_t*>(contents.csr->column_indices)[0] == 1);
  REQUIRE((contents.values.type == SPARTILE_F32 && contents.values.shape[0] == 2));
  CHECK(static_cast<const float*>(contents.values.data)[1] == 2.5F);
  own(spartile_pattern_destroy, spartile_pattern_from_host, contents.csr);

  const std::array point{1.0F, 2.0F, 3.0F};
  const std::string scan =
      scratch.write("scan.bin", {reinterpret_cast<const char*>(point.data()), sizeof point});
  const spartile_read_options three{.struct_size = sizeof three, .point_columns = 3};
  const auto points = own(spartile_file_destroy, spartile_file_read, scan.c_str(), &three);
  REQUIRE(spartile_file_get_contents(points.get(), &contents) == SPARTILE_OK);
  CHECK(contents.csr == nullptr);
  REQUIRE(contents.values.rank == 2);
  CHECK((contents.values.shape[0] == 1 && contents.values.shape[1] == 3));

  spartile_file* none = nullptr;
  CHECK_THAT(failure(spartile_file_read("absent.mtx", nullptr, &none)), contains("absent.mtx"));
}

TEST_CASE("the C API precompiles, and looks after the cache") {
  const spartile::test::Scratch scratch;
  const std::string cache = scratch / "cache";
  scratch.write("g.spt", "op g() -> (y: f32) { y = 611 }");
  const std::string manifest = scratch.write("manifest", "g.spt\n");
  const auto op =
      own(spartile_op_destroy, spartile_op_parse, "op f() -> (y: f32) { y = 612 }", nullptr);
  const spartile_recipe recipe{op.get()};
  const std::int32_t architecture = 90;
  std::size_t kernels = 0;
  const spartile_precompile_options options{.struct_size = sizeof options,
                                            .recipes = &recipe,
                                            .recipe_count = 1,
                                            .manifest = manifest.c_str(),
                                            .architectures = &architecture,
                                            .architecture_count = 1,
                                            .cache_directory = cache.c_str(),
                                            .progress = count_progress,
                                            .user = &kernels};
  const auto bundle = own(spartile_bundle_destroy, spartile_precompile, &options);
  const std::string path = scratch / "both.bundle";
  REQUIRE(spartile_bundle_write(bundle.get(), path.c_str()) == SPARTILE_OK);
  const void* bytes = nullptr;
  std::size_t size = 0;
  REQUIRE(spartile_bundle_bytes(bundle.get(), &bytes, &size) == SPARTILE_OK);
  CHECK((scratch.read("both.bundle") == std::string(static_cast<const char*>(bytes), size)));
  const spartile::Bundle loaded = spartile::Bundle::load(path);
  CHECK(loaded.recipes().size() == 2);
  CHECK(loaded.kernels().size() == kernels);
  spartile_bundle* none = nullptr;
  CHECK_THAT(failure(spartile_precompile(nullptr, &none)), contains("nothing to precompile"));

  const spartile_cache_options upkeep{sizeof upkeep, cache.c_str(), 0, 1};
  const auto count_by = [&](auto action) {
    std::size_t count = 0;
    const auto add = [](const spartile_cache_entry* entry, void* user) {
      *static_cast<std::size_t*>(user) += entry->state == SPARTILE_CACHE_SOUND &&
                                          entry->architecture == 90 && *entry->kernel != '\0';
    };
    REQUIRE(action(&upkeep, add, &count) == SPARTILE_OK);
    return count;
  };
  REQUIRE(kernels >= 2);
  CHECK(count_by(spartile_cache_list) == kernels);
  CHECK(count_by(spartile_cache_prune) == kernels - 1);
  CHECK(spartile_cache_clear(&upkeep, nullptr, nullptr) == SPARTILE_OK);
  CHECK(count_by(spartile_cache_list) == 0);
}

TEST_CASE("the C API returns a product's pattern, and reads a scalar on the device") {
  const std::string text =
      R"(op f(by: f32, A: sparse[M, M], S: sparse[M, M] = product(A, A)) -> (C: f32 like S) {
    C[i, j] = by * sum(k in A[i] & A[:, j]: k + 1) })";
  const auto op = own(spartile_op_destroy, spartile_op_parse, text.c_str(), nullptr);
  const auto bindings = bindings_with(exchange);
  const auto squared =
      own(spartile_pattern_destroy, spartile_op_get_pattern, op.get(), bindings.get(), "S");
  spartile_csr csr{sizeof csr};
  REQUIRE(spartile_pattern_get_csr(squared.get(), &csr) == SPARTILE_OK);
  CHECK(std::ranges::equal(
      std::span(static_cast<const std::int32_t*>(csr.column_indices), csr.entries),
      std::array{0, 1}));
  REQUIRE(spartile_bindings_set_pattern(bindings.get(), "S", squared.get()) == SPARTILE_OK);

  const auto runtime = runtime_on(SPARTILE_DEVICE_SIM);
  const auto plan = own(spartile_plan_destroy, spartile_plan_create, runtime.get(), op.get(),
                        bindings.get(), nullptr);
  std::array<float, 2> values{10, 0};
  const auto by =
      own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), sizeof(float));
  const auto c = own(spartile_buffer_destroy, spartile_buffer_create, runtime.get(), sizeof values);
  REQUIRE(spartile_buffer_upload(by.get(), values.data()) == SPARTILE_OK);
  constexpr std::int64_t one = 1, two = 2;
  const std::array<spartile_argument, 2> arguments{
      {{"by", {spartile_buffer_data(by.get()), SPARTILE_F32, 1, &one}},
       {"C", {spartile_buffer_data(c.get()), SPARTILE_F32, 1, &two}}}};
  REQUIRE(spartile_plan_run(plan.get(), arguments.data(), arguments.size(), nullptr) ==
          SPARTILE_OK);
  REQUIRE(spartile_buffer_download(c.get(), values.data()) == SPARTILE_OK);
  CHECK(values == std::array<float, 2>{20, 10});
}
