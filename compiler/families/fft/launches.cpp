#include "compiler/families/fft/launches.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/families/fft/lanes.hpp"

namespace spartile::compiler::fft {
namespace {

using PassLaunches = std::vector<PassLaunch>;

// The forward transform. A Bluestein convolution that spans passes then runs all but the last of
// them in reverse.
PassLaunches forward(const FftProblem& fft, const std::vector<Pass>& passes) {
  PassLaunches launches;
  for (auto pass = passes.begin(); pass != passes.end(); ++pass) {
    launches.push_back({&*pass, pass->stages});
    const Piece& piece = pass->tile.pieces.front();
    if (!fft.chirps(piece.axis) || piece.rest > 1) continue;
    for (auto earlier = pass; earlier->tile.pieces.front().done > 1;) {
      --earlier;
      launches.push_back({&*earlier, closing(fft, earlier->stages, piece.axis)});
    }
  }
  return launches;
}

// A transform runs the forward passes or retraces them, and either way may have either sign.
PassLaunches oriented(PassLaunches launches, bool backwards, bool inverse) {
  if (backwards) std::ranges::reverse(launches);
  for (PassLaunch& launch : launches) {
    if (backwards) launch.stages = retraced(launch.stages);
    if (backwards != inverse) launch.stages = conjugated(launch.stages);
  }
  if (inverse) launches.back().stages.back().actions.push_back({Action::Kind::normalise});
  return launches;
}

// Whether each block stores to just the places that it loaded from.
bool can_work_in_place(const PassLaunch& launch) {
  const Volume& entry = launch.stages.front().entry;
  const Volume& exit = launch.stages.back().exit;
  return entry.extents == exit.extents &&
         (entry.turned == exit.turned || launch.pass->tile.pieces.back().rest == 1);
}

// Whether the target can hold the volume in between, which saves the memory of a workspace.
bool can_use_output(const FftProblem& fft) {
  const dsl::Op& op = fft.problem.op;
  return std::ranges::all_of(fft.members, [&](const Member& member) {
    const dsl::TensorId target = member.statement.target;
    return op.tensors[target].type == op.working_type(dsl::Kind::complex) &&
           member.result().kind == dsl::Kind::complex && !member.read_later.contains(target) &&
           !member.statement.is_cropped();
  });
}

// Rows start on a line of the cache, unless that would much enlarge the volume.
Extents strides_for(const FftProblem& fft, const Extents& extents) {
  std::int64_t pitch = extents[last_axis];
  for (int multiple = 2; multiple <= banks_for(fft) && 4 * multiple <= extents[last_axis];
       multiple *= 2) {
    pitch = ceil_div(pitch, multiple) * multiple;
  }
  return {extents[1] * extents[2] * pitch, extents[2] * pitch, pitch, 1};
}

// From the last launch to the first, each works in place if it can, and else changes buffers.
void assign_storage(Program& program, const FftProblem& fft, PassLaunches& launches) {
  const bool may_use_output = can_use_output(fft);
  const bool starts_in_output = std::ranges::any_of(fft.members, [](const Member& member) {
    return tensors_read(*member.first).contains(member.statement.target);
  });
  const Extents result = launches.back().stages.back().exit.extents;
  std::vector<BufferId> workspaces;
  for (std::size_t number = launches.size() - 1; number > 0; --number) {
    PassLaunch& launch = launches[number];
    const Extents& extents = launch.stages.front().entry.extents;
    const bool stays = can_work_in_place(launch);
    const bool ends_in_workspace = launch.to.kind == Storage::Kind::workspace;
    if (may_use_output && extents == result && (stays || ends_in_workspace) &&
        (number > 1 || !starts_in_output || can_work_in_place(launches.front()))) {
      launch.from = {Storage::Kind::output};
    } else {
      const std::size_t which = !workspaces.empty() && !stays && launch.to.buffer == workspaces[0];
      if (which == workspaces.size()) workspaces.push_back(program.add_scratch(0));
      launch.from =
          stays && ends_in_workspace
              ? launch.to
              : Storage{Storage::Kind::workspace, workspaces[which], strides_for(fft, extents)};
      std::int64_t& bytes = program.buffers[launch.from.buffer].bytes;
      bytes = std::max(
          bytes, std::ssize(fft.members) * extents[0] * launch.from.strides[0] * fft.point_bytes);
    }
    launches[number - 1].to = launch.from;
  }
}

}  // namespace

PassLaunches sequence(const FftProblem& fft, const std::vector<Pass>& passes) {
  const PassLaunches there = forward(fft, passes);
  // The real axis is transformed first in a forward transform, and last in an inverse one.
  const dsl::Transform& first = fft.transform();
  PassLaunches launches = oriented(there, first.real && first.inverse, first.inverse);
  if (fft.second() == nullptr) return launches;

  const PassLaunches back = oriented(there, true, fft.second()->inverse);
  Stages& turning = launches.back().stages;
  turning.back().actions.push_back({Action::Kind::between, turning.back().exit});
  append(turning, back.front().stages);
  launches.insert(launches.end(), back.begin() + 1, back.end());
  return launches;
}

void require_memory(const Program& program, const FftProblem& fft, double more) {
  const Problem& problem = fft.problem;
  double bytes = more;
  for (const Buffer& buffer : program.buffers) bytes += buffer.bytes;
  std::set<dsl::TensorId> tensors;
  for (const Member& member : fft.members) {
    tensors.merge(tensors_read(member.statement.value));
    tensors.insert(member.statement.target);
  }
  for (const dsl::TensorId id : tensors) {
    const dsl::Tensor& tensor = problem.op.tensors[id];
    if (tensor.role != dsl::Tensor::Role::let)
      bytes += problem.element_count(id) * size_of(tensor.type);
  }
  if (bytes > static_cast<double>(problem.target.memory_bytes)) {
    reject("'{}' needs {:.0f} bytes ({:.3g} GB) of device memory, and the device has {}",
           problem.op.name, bytes, bytes / 1e9, problem.target.memory_bytes);
  }
}

PassLaunches plan_launches(Program& program, const FftProblem& fft,
                           const std::vector<Pass>& passes) {
  PassLaunches launches = sequence(fft, passes);
  assign_storage(program, fft, launches);
  double table_bytes = 0;
  for (const PassLaunch& launch : launches) {
    for (const Table& table : tables_of(launch.stages))
      table_bytes += 16.0 * table.size(fft.point_bytes);
  }
  require_memory(program, fft, table_bytes);
  for (PassLaunch& launch : launches) {
    const std::vector<Table> tables = tables_of(launch.stages);
    launch.tables = fft.problem.op.double_precision ? program.add_array(fill<double>(tables))
                                                    : program.add_array(fill<float>(tables));
  }
  return launches;
}

}  // namespace spartile::compiler::fft
