// A large volume would take the host minutes to make and to check, so both happen on the device.
#include "bench/fft.hpp"

#include <numeric>
#include <regex>
#include <sstream>

#include "base/text.hpp"
#include "bench/measure.hpp"
#include "bench/schedules.hpp"

namespace spartile::bench {
namespace {

constexpr int usual_launches = 7;  // Of cuFFT's filter, so that no case outruns the host.

constexpr const char* helpers = R"(
op fill<T>(seed: i32) -> (y: T[N]) { y[n] = 2 * random(seed, n) - 1 }
op compare<T>(a: T[M, N], b: T[M, N]) -> (sums: f32[M, 2]) {
  let error[m] = sum(n: abs(a[m, n] - b[m, n]) * abs(a[m, n] - b[m, n]))
  let norm[m] = sum(n: abs(b[m, n]) * abs(b[m, n]))
  sums[m, which] = where(which == 0, error[m], norm[m])
})";

Op op_for(const Volume& volume) {
  const std::string signal = shape_text(volume.signal);
  const std::string spectrum = shape_text(volume.spectrum);
  const auto spec = [&](std::string_view text) {
    return parse(
               fmt::format(fmt::runtime(text), fmt::arg("R", name_of(volume.real)),
                           fmt::arg("C", name_of(volume.complex)), fmt::arg("signal", signal),
                           fmt::arg("spectrum", spectrum), fmt::arg("axes", volume.lengths.size()),
                           fmt::arg("at", std::string("a, b, c, d", 3 * volume.signal.size() - 2))))
        .op();
  };
  if (volume.kind == Volume::Kind::fft) {
    return spec("op fft(x: {C}{signal}) -> (y: {C}{spectrum}) {{ y = fft(x, axes = {axes}) }}");
  }
  if (volume.kind == Volume::Kind::rfft) {
    return spec("op rfft(x: {R}{signal}) -> (y: {C}{spectrum}) {{ y = rfft(x, axes = {axes}) }}");
  }
  return spec(R"(op filter(x: {R}{signal}, gain: {R}{spectrum}) -> (y: {R}{signal}) {{
    let spectrum = rfft(x, axes = {axes})
    let filtered[{at}] = spectrum[{at}] * gain[{at}]
    y = irfft(filtered, axes = {axes}) }})");
}

// Runs what writes a tensor, and waits for it.
using Run = std::function<void(const TensorView&, const std::function<void()>&)>;

// The op's tensors, with random inputs.
class Tensors {
 public:
  Tensors(const Runtime& runtime, const Volume& volume, const Op& op, Run run)
      : runtime_(runtime), run_(std::move(run)), layouts_(op.layouts({})) {
    for (const auto& [name, layout] : layouts_) {
      const TensorView view = views[name] = allocate(layout);
      arguments.emplace_back(name, view);
      const auto bytes = static_cast<std::int64_t>(buffers_.back().size());
      least_bytes += bytes;
      const TensorView flat =
          buffers_.back().view(volume.real, {bytes / static_cast<int>(size_of(volume.real))});
      Plan fill = runtime.plan(parse(helpers).op("fill"), {{"y", flat}}, {{}, true});
      run_(flat, [&] { fill.run({{"seed", buffers_.size()}, {"y", flat}}); });
    }
  }

  TensorView allocate(const Layout& layout) {
    buffers_.push_back(runtime_.allocate(layout.shape.element_count() * size_of(layout.type)));
    return buffers_.back().view(layout.type, layout.shape);
  }

  /// The norm of the output's difference from `expected`, over the norm of that.
  double error_from(const TensorView& expected) const {
    const std::int64_t rows = expected.shape.size() > 1 ? expected.shape[0] : 1;
    const Shape shape{rows, expected.shape.element_count() / rows};
    const TensorView a(views.at("y").data, expected.type, shape);
    const Buffer buffer = runtime_.allocate(2 * rows * sizeof(float));
    const TensorView sums = buffer.view(ScalarType::f32, {rows, 2});
    Plan compare = runtime_.plan(parse(helpers).op("compare"), {{"a", a}}, {{}, true});
    run_(sums, [&] {
      compare.run({{"a", a}, {"b", TensorView(expected.data, a.type, shape)}, {"sums", sums}});
    });
    std::vector<std::complex<float>> pairs(rows);
    buffer.download(pairs.data());
    const std::complex<float> total = std::reduce(pairs.begin(), pairs.end());
    return std::sqrt(total.real() / total.imag());
  }

  std::map<std::string, TensorView> views;
  std::vector<Argument> arguments;
  std::int64_t least_bytes = 0;

 private:
  const Runtime& runtime_;
  Run run_;
  std::map<std::string, Layout> layouts_;
  std::vector<Buffer> buffers_;
};

std::vector<std::string> parts_of(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream words(text);
  for (std::string part; std::getline(words, part, separator);) parts.push_back(part);
  return parts;
}

void add_neighbours(const Settings& chosen, std::vector<std::string>& schedules) {
  const std::map settings(chosen.begin(), chosen.end());
  for (const char* key : {"lines", "warps", "points"}) {
    const std::vector<std::string> values = parts_of(settings.at(key), '_');
    for (std::size_t pass = 0; pass < values.size(); ++pass) {
      for (const int value : {std::stoi(values[pass]) / 2, std::stoi(values[pass]) * 2}) {
        std::vector<std::string> changed = values;
        changed[pass] = std::to_string(value);
        schedules.push_back(
            fmt::format("lengths={},{}={}", settings.at("lengths"), key, join(changed, "_")));
      }
    }
  }
}

// Plans one at a time, since each may hold a workspace as large as the volume.
void for_each_plan(const Runtime& runtime, const Op& op, std::vector<std::string> schedules,
                   const std::function<void(Plan&, Record&)>& measure) {
  const StepReport chosen = runtime.inspect(op, {}).steps.front();
  if (schedules.empty()) {
    schedules.emplace_back("auto");
    for (const CandidateReport& other : chosen.candidates) {
      if (other.relative_cost > 1)
        schedules.push_back(fmt::format("passes={}", std::stoi(other.name)));
    }
  }
  const std::size_t named = schedules.size() - std::ranges::count(schedules, "around");
  if (std::erase(schedules, "around") > 0) add_neighbours(chosen.schedule, schedules);

  for (std::size_t number = 0; number < schedules.size(); ++number) {
    Record record{{"library", "spartile"}, {"variant", schedules[number]}};
    try {
      std::optional<Plan> plan;
      record["plan_and_compile_seconds"] = seconds_for([&] {
        plan = runtime.plan(op, {}, {settings_in(schedules[number]), true});
      });
      record["schedule"] = settings_text(plan->report().steps.front().schedule);
      for (const KernelReport& kernel : plan->report().kernels) {
        record["registers"].push_back(kernel.registers);
        record["spill_bytes"].push_back(kernel.spill_bytes);
      }
      measure(*plan, record);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::input) throw;
      if (number >= named) continue;
      record["refused"] = error.what();
    }
    print(record);
  }
}

// Either result may be off by what a chirp allows, and a filter is two transforms.
void judge(const Volume& volume, double error, Record& record) {
  record.update(
      {{"difference", error}, {"right", error < (volume.real == ScalarType::f32 ? 3e-6 : 6e-15)}});
}

}  // namespace

Volume::Volume(const std::string& kind_name, const std::string& size, const std::string& precision)
    : kind(kind_name == "fft"    ? Kind::fft
           : kind_name == "rfft" ? Kind::rfft
                                 : Kind::filter),
      real(precision == "f32" ? ScalarType::f32 : ScalarType::f64),
      complex(precision == "f32" ? ScalarType::c64 : ScalarType::c128) {
  if (!std::regex_match(fmt::format("{} {} {}", kind_name, size, precision),
                        std::regex(R"((r?fft|filter) (\d+:)?\d+(x\d+){0,2} f(32|64))"))) {
    reject("a transform's case is fft|rfft|filter [BATCH:][[Xx]Yx]Z f32|f64");
  }
  const std::vector<std::string> parts = parts_of(size, ':');
  std::vector<std::int64_t> shape;
  if (parts.size() == 2) shape.push_back(batch = std::stoll(parts[0]));
  for (const std::string& length : parts_of(parts.back(), 'x')) {
    shape.push_back(lengths.emplace_back(std::stoll(length)));
  }
  signal = shape;
  if (kind != Kind::fft) shape.back() = shape.back() / 2 + 1;
  spectrum = shape;
}

void time_transforms(const Volume& volume, const std::vector<std::string>& schedules) {
  const Gpu gpu;
  const Op op = op_for(volume);
  Tensors tensors(gpu.runtime(), volume, op, std::bind_front(&Gpu::run_poisoned, &gpu));
  const TensorView y = tensors.views.at("y");
  const TensorView expected = tensors.allocate({y.type, y.shape});
  print(Record{{"gpu", gpu.runtime().device().name},
               {"driver", gpu.runtime().device().driver_version},
               {"nvrtc", gpu.runtime().compiler().version},
               {"bytes", tensors.least_bytes},
               {"floor_us", tensors.least_bytes / gpu.copy_rate()}});

  const Peer peer = cufft(gpu, volume, tensors.views.at("x"), tensors.views["gain"], expected);
  const PeerAlgorithm& theirs = peer.algorithms.front();
  print(Record{{"library", peer.library},
               {"variant", theirs.name},
               {"us", gpu.time(theirs.enqueue, usual_launches)}});
  for_each_plan(gpu.runtime(), op, schedules, [&](Plan& plan, Record& record) {
    const auto run = [&] { plan.run(tensors.arguments, gpu.stream()); };
    gpu.run_poisoned(y, run);
    judge(volume, tensors.error_from(expected), record);
    record["us"] = gpu.time(run, usual_launches);
  });
}

void count_transforms(const Volume& volume, const std::vector<std::string>& schedules) {
  const Runtime runtime({.device = Device::sim, .cache_directory = "", .simulator_checks = false});
  const Op op = op_for(volume);
  Tensors tensors(runtime, volume, op, [](const TensorView&, const auto& enqueue) { enqueue(); });
  for_each_plan(runtime, op, schedules, [&](Plan& plan, Record& record) {
    runtime.take_counters();
    plan.run(tensors.arguments);
    record.update(runtime.take_counters());
    record.update({{"points", volume.signal.element_count()}, {"bytes", tensors.least_bytes}});
  });
}

}  // namespace spartile::bench
