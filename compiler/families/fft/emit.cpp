#include "compiler/families/fft/emit.hpp"

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/fft/ends.hpp"

namespace spartile::compiler::fft {
namespace {

// The digits of a block's number, the fastest first. The batch's is last, and has no end.
std::vector<Digit> grid_of(const Tile& tile) {
  std::vector<Digit> digits;
  for (const BatchAxis& batch_axis : tile.batch_axes) {
    const std::int64_t chunks =
        batch_axis.axis == 0 ? 1 : ceil_div(batch_axis.extent, batch_axis.chunk);
    if (chunks == 1 && batch_axis.axis > 0) continue;
    digits.push_back({batch_axis.axis, chunks, batch_axis.time * batch_axis.chunk,
                      batch_axis.frequency * batch_axis.chunk});
  }
  return digits;
}

std::string text_of(const Digit& digit) {
  return fmt::format("Digit<{}, {}, {}, {}, {}>", digit.axis, digit.capacity(), digit.slot,
                     digit.time, digit.frequency);
}

// Spells a stage in the types of templates/fft.
class StageWriter {
 public:
  StageWriter(const FftProblem& fft, const PassLaunch& launch, const Stage& stage)
      : fft_(fft), pass_(*launch.pass), stage_(stage), tables_(tables_of(launch.stages)) {}

  std::string text() const {
    std::vector<std::string> loops;
    loops.reserve(stage_.loops.size());
    for (const Loop& loop : stage_.loops) {
      loops.push_back(fmt::format("Loop<D{}, {}, {}>", loop.digit, loop.count, loop.span));
    }
    std::vector<std::string> lines{fmt::format("{}, Loops<{}>, {}", points(), join(loops), held()),
                                   join({bounded(stage_.entry), bounded(stage_.exit)})};
    for (const Action& action : stage_.actions) {
      if (action.kind != Action::Kind::unfold || action.inverse) lines.push_back(text_of(action));
    }
    return fmt::format("Stage<{}>", join(lines, ",\n            "));
  }

 private:
  static std::string order(const Volume& volume) {
    return fmt::format("Volume<{}>", volume.turned);
  }

  std::string points() const {
    if (stage_.digit != mirrored) return fmt::format("Along<D{}, {}>", stage_.digit, stage_.points);
    std::vector<std::string> digits;
    for (std::size_t d = 0; d < pass_.digits.size(); ++d) {
      if (pass_.digits[d].axis == last_axis) digits.push_back(fmt::format("D{}", d));
    }
    return fmt::format("Mirrored<{}, {}, {}>", fft_.lengths[last_axis], order(stage_.entry),
                       join(digits));
  }

  std::string held() const {
    const Rows& rows = stage_.rows;
    if (rows.count > 1)
      return fmt::format("Across<{}, D{}, {}>", rows.count, rows.digit, rows.step);
    const std::int64_t each = ceil_div(stage_.lanes(), pass_.warps * warp_size);
    const std::int64_t rounds = ceil_div(each, std::max(1, pass_.points / stage_.points));
    return fmt::format("Apart<{}>", ceil_div(each, rounds));
  }

  // The volume, with a limit on each axis whose end the stage can overrun.
  std::string bounded(const Volume& volume) const {
    Extents furthest{};
    const auto reach = [&](const Digit& digit, std::int64_t count) {
      furthest[digit.axis] += (count - 1) * volume.weight(digit);
    };
    for (const Digit& digit : grid_of(pass_.tile)) reach(digit, digit.size);
    for (const Loop& loop : stage_.loops) reach(pass_.digits[loop.digit], loop.count);
    reach(pass_.digits[stage_.rows.digit], (stage_.rows.count - 1) * stage_.rows.step + 1);
    if (stage_.digit == mirrored) {
      furthest[last_axis] = fft_.lengths[last_axis];
    } else {
      reach(pass_.digits[stage_.digit], stage_.points);
    }
    const auto limit = [&](int axis) {
      return furthest[axis] < volume.extents[axis] ? 0 : volume.extents[axis];
    };
    return fmt::format("Volume<{}, {}, {}, {}>", volume.turned, limit(1), limit(2), limit(3));
  }

  std::string text_of(const Action& action) const {
    const Table& table = action.table;
    std::int64_t offset = 0;
    for (auto other = tables_.begin(); other != tables_.end() && *other != table; ++other) {
      offset += other->size(fft_.point_bytes);
    }
    switch (action.kind) {
      case Action::Kind::butterfly:
        return fmt::format("Butterfly<{}>", action.inverse);
      case Action::Kind::multiply:
        return fmt::format("Multiply<{}, {}, {}, {}, {}, {}, {}>", action.inverse, offset,
                           table.begin, table.end, order(action.volume), table.divisor,
                           table.columns);
      case Action::Kind::untangle:
        return fmt::format("Untangle<{}, {}>", action.inverse, offset);
      case Action::Kind::unfold:
        return fmt::format("Unfold<{}, {}>", fft_.signal[last_axis], order(action.volume));
      case Action::Kind::normalise:
        return fmt::format("Normalise<{}>", fft_.signal[1] * fft_.signal[2] * fft_.signal[3]);
      case Action::Kind::between:
        return fmt::format("Between<{}>", bounded(action.volume));
    }
    return "";
  }

  const FftProblem& fft_;
  const Pass& pass_;
  const Stage& stage_;
  std::vector<Table> tables_;
};

bool has_between(const Stage& stage) {
  return std::ranges::count(stage.actions, Action::Kind::between, &Action::kind) > 0;
}

}  // namespace

std::vector<Table> tables_of(const Stages& stages) {
  std::vector<Table> tables;
  for (const Stage& stage : stages) {
    for (const Action& action : stage.actions) {
      if (action.table.columns > 0) intern(tables, action.table);
    }
  }
  return tables;
}

void emit(Program& program, const FftProblem& fft, const PassLaunch& launch, bool regular,
          Variant& variant) {
  const Pass& pass = *launch.pass;
  const std::int64_t batch_chunk = pass.tile.batch_axes.back().chunk;
  KernelWriter kernel(program, fft.problem, "fft/pass.cuh", "fft_pass", pass.warps * warp_size,
                      regular);
  kernel.keep_resident(pass.resident);
  kernel.constant("rank", fft.statement().indices.size());
  kernel.constant("axes", fft.transform().axes);
  // Only the device knows a count of voxels, and so where such a batch ends.
  const auto counts_voxels = [&](const dsl::Extent& extent) {
    return fft.problem.op.cloud_of(extent) != dsl::no_id;
  };
  kernel.constant("checks_batch", batch_chunk > 1 || std::ranges::any_of(fft.batch, counts_voxels));
  kernel.alias("Real", cuda_type(fft.problem.op, dsl::Kind::real));
  for (std::size_t d = 0; d < pass.digits.size(); ++d) {
    kernel.alias(fmt::format("D{}", d), text_of(pass.digits[d]));
  }

  // A block takes several transforms of the batch only if one whole transform fits in it.
  Count blocks{.divisor = static_cast<int>(batch_chunk)};
  for (const dsl::Extent& extent : fft.batch) blocks.terms.push_back({extent});
  std::vector<std::string> grid;
  for (const Digit& digit : grid_of(pass.tile)) {
    blocks.factor *= digit.size;
    if (digit.axis > 0 || !fft.batch.empty())
      grid.push_back(fmt::format("Loop<{}>", text_of(digit)));
  }
  kernel.alias("Grid", fmt::format("Loops<{}>", join(grid)));

  std::vector<std::string> stages;
  for (const Stage& stage : launch.stages) stages.push_back(StageWriter(fft, launch, stage).text());
  kernel.alias("Pass", fmt::format("Stages<\n      {}>", join(stages, ",\n      ")));

  EndWriter ends(kernel, program, fft);
  const std::string from = ends.load(launch.from);
  const bool turns = std::ranges::any_of(launch.stages, has_between);
  if (turns) ends.between();
  const std::string to = ends.store(launch.to);
  const std::int64_t sharing = blocks.evaluate(fft.problem.extents);
  const std::string totals = ends.riders(turns, launch.to.kind == Storage::Kind::statement,
                                         fft.totals_by_batch() ? blocks.factor : sharing, sharing);

  // With so few blocks on a multiprocessor, memory would idle while they compute.
  const bool prefetches = regular && pass.resident <= 2 && launch.stages.size() > 1;
  kernel.constant("prefetches", prefetches);
  if (prefetches) ends.prefetch(launch.from);
  const Target& target = fft.problem.target;
  const double bytes = 1.0 * sharing * pass.slots * fft.point_bytes * fft.members.size();
  const int ahead = target.miss_share(2 * bytes) > 0 ? target.multiprocessors * pass.resident : 0;

  kernel.constant("members", static_cast<int>(fft.members.size()));
  // Rounded up for each member, as the grid's digits are.
  if (!fft.batch.empty() && fft.members.size() > 1) {
    dsl::Extent all = fft.batch.front();
    for (const dsl::Extent& extent : std::span(fft.batch).subspan(1)) all = {'*', all, extent};
    blocks = {blocks.factor, {{all, blocks.divisor}}};
  }
  blocks.factor *= std::ssize(fft.members);
  kernel
      .finish(
          variant,
          {batch_argument(kernel, fft.batch), kernel.pointer("const void", "tables", launch.tables),
           from, to, totals, kernel.integer("ahead", ahead)},
          blocks)
      .shared_bytes = std::max(static_cast<int>(pass.slots * fft.point_bytes), ends.totals_bytes());
}

}  // namespace spartile::compiler::fft
