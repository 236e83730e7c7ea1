#include "cpu/executable.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/timer.hpp"
#include "base/utility.hpp"
#include "cpu/describe.hpp"
#include "cpu/fft/axis_transform.hpp"
#include "cpu/interpreter/partition.hpp"
#include "cpu/kept_matches.hpp"
#include "cpu/memory/aligned_buffer.hpp"
#include "cpu/memory/copy.hpp"
#include "cpu/sweep.hpp"
#include "cpu/translate/rewrite.hpp"
#include "cpu/translate/translate.hpp"
#include "cpu/traversal/traversal.hpp"

namespace spartile::cpu {

using namespace dsl;
using Form = Relation::Form;

class Executable::State {
 public:
  explicit State(Instance instance) : instance_(std::move(instance)), op_(instance_.op) {
    const Timer timer;
    const Loops& loops = best_loops();
    const std::set<TensorId> outer_products = rewrite(instance_);
    for (const Statement& statement : op_.statements) {
      if (const auto* relax = statement.as<Statement::Relax>()) {
        if (relax->joins_previous) continue;
        const Traversal traversal(instance_,
                                  ways_of({&statement, std::to_address(op_.statements.cend())}),
                                  loops, relations_);
        report.steps.push_back(describe_traversal(traversal));
        steps_.emplace_back(traversal);
        written_.insert({statement.target, relax->parents});
        continue;
      }
      if (statement.as<Statement::Sweep>()) {
        const Sweep sweep(instance_, statement, loops, relations_);
        report.steps.push_back(describe_routine(op_, statement, sweep.routines.front()));
        written_.insert(sweep.staging);
        written_.insert(statement.target);
        steps_.emplace_back(sweep);
        continue;
      }
      if (statement.value.as<Transform>()) {
        for (const AxisTransform::Pass& pass : axis_passes(instance_, statement)) {
          steps_.emplace_back(AxisTransform(pass, op_.double_precision, loops));
          written_.insert(pass.target);
        }
        report.steps.push_back(describe_transform(op_, statement));
        continue;
      }
      Routine routine = translate(instance_, statement, outer_products.contains(statement.target),
                                  loops, relations_);
      report.steps.push_back(describe_routine(op_, statement, routine));
      steps_.emplace_back(std::move(routine));
      written_.insert(statement.target);
      if (const auto* forbid = statement.as<Statement::Forbid>())
        steps_.emplace_back(Check{statement.target, forbid->message});
      if (const TensorId pattern = op_.inverse_of(statement.target); pattern != no_id)
        steps_.emplace_back(Inversion{pattern});
    }
    for (const Relation& relation : relations_) {
      if (relation.form == Form::row || op_.tensors[relation.pattern].form != Tensor::Form::sparse)
        continue;
      held_bytes += 2 * sizeof(std::int32_t) *
                    instance_.entry_count(relation.pattern).evaluate(instance_.extents);
    }
    // Each run brings its patterns. A reference here would keep a replaced one alive.
    instance_.patterns.clear();
    for (int number = 0; number < std::ssize(op_.windows); ++number) {
      windows_.push_back(instance_.window(number));
    }
    context_.tensors.resize(op_.tensors.size());
    context_.adjacencies.resize(relations_.size());
    derived_.resize(relations_.size());
    packed_.resize(op_.tensors.size());
    report.plan_ms = timer.milliseconds();
  }

  void run(const Instance& given, std::span<const TensorView> views,
           std::span<const VoxelTable* const> voxel_tables) {
    resolve_shapes(given, voxel_tables);
    for (std::size_t number = 0; number < relations_.size(); ++number) {
      if (op_.tensors[relations_[number].pattern].keys != no_id) continue;
      context_.adjacencies[number] =
          adjacency_for(relations_[number], derived_[number], given, voxel_tables);
    }
    scratch_in_use_ = 0;
    for (TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
      if (id < std::ssize(views) ? op_.tensors[id].has_values : written_.contains(id)) {
        bind_tensor(id, id < std::ssize(views) ? &views[id] : nullptr);
      }
    }
    for (auto& step : steps_) {
      std::visit(Overloaded{[&](const Routine& routine) { run_routine(routine, context_); },
                            [&](Sweep& sweep) { sweep.run(given, context_); },
                            [&](const Inversion& inversion) { invert(inversion.pattern); },
                            [&](const auto& other) { other.run(context_); }},
                 step);
    }
    for (TensorId id = 0; id < std::ssize(views); ++id) {
      if (packed_[id].data == nullptr || !written_.contains(id)) continue;
      copy_strided(packed_[id],
                   {views[id].data, views[id].type, packed_[id].shape, views[id].strides});
    }
  }

  Report report;
  std::size_t held_bytes = 0;

 private:
  // A pattern's transpose, or the row of each entry, kept while runs bring the same pattern.
  struct DerivedIndex {
    std::weak_ptr<const Csr> source;
    Transposed columns;
    std::vector<std::int32_t> rows;
    KeptMatches matches;
  };

  struct Check {
    TensorId faults;
    std::string message;

    void run(const RunContext& context) const {
      const TensorMemory& memory = context.tensors[faults];
      const std::span values(reinterpret_cast<const std::int32_t*>(memory.data),
                             memory.shape.element_count());
      if (std::ranges::any_of(values, std::identity())) reject("{}", message);
    }
  };

  // Derives a pattern, once its keys are known.
  struct Inversion {
    TensorId pattern;
  };

  void invert(TensorId pattern) {
    const TensorMemory& memory = context_.tensors[op_.tensors[pattern].keys];
    const auto* keys = reinterpret_cast<const std::int32_t*>(memory.data);
    const auto count =
        static_cast<std::int32_t>(op_.tensors[pattern].shape[1].evaluate(instance_.extents));
    // Stray keys have a column of their own, which nothing walks.
    auto& [rows, columns] = inverses_[pattern];
    rows = {
        count + 1, std::vector<std::int32_t>(memory.shape[0] + 1), {keys, keys + memory.shape[0]}};
    std::iota(rows.offsets.begin(), rows.offsets.end(), 0);
    columns = transpose(rows);
    std::ranges::replace(rows.columns, count, 0);
    for (std::size_t number = 0; number < relations_.size(); ++number) {
      if (relations_[number].pattern != pattern) continue;
      context_.adjacencies[number] =
          relations_[number].form == Form::column
              ? Adjacency{count, columns.pattern.offsets.data(), columns.pattern.columns.data(),
                          columns.entries.data()}
              : Adjacency{rows.row_count(), rows.offsets.data(), rows.columns.data(),
                          rows.offsets.data()};
    }
  }

  void resolve_shapes(const Instance& given, std::span<const VoxelTable* const> voxel_tables) {
    if (context_.ranges.empty() || !given.varying.empty() || !given.clouds.empty()) {
      ExtentValues& extents = instance_.extents;
      for (const std::string& name : given.varying) extents.at(name) = given.extents.at(name);
      for (const auto& cloud : given.clouds) {
        const std::string& count = op_.tensors[cloud.first].shape[0].name();
        extents.at(count) = std::ssize(voxel_tables[cloud.first]->voxels());
      }
      context_.ranges.clear();
      for (const Index& index : op_.indices)
        context_.ranges.push_back(index.range.evaluate(extents));
      for (TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
        const Tensor& tensor = op_.tensors[id];
        std::array<std::int64_t, Shape::max_rank> shape{};
        for (int axis = tensor.on_pattern(); axis < tensor.stored_rank(); ++axis) {
          shape[axis] = tensor.shape[axis + tensor.on_pattern()].evaluate(extents);
        }
        context_.tensors[id].shape = Shape(std::span(shape).first(tensor.stored_rank()));
      }
    }
    for (TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
      if (!op_.tensors[id].on_pattern()) continue;
      const Tensor& pattern = op_.tensors[op_.tensors[id].pattern];
      context_.tensors[id].shape[0] = pattern.keys != no_id
                                          ? context_.tensors[pattern.keys].shape[0]
                                          : given.patterns.at(pattern.pattern)->entry_count();
    }
  }

  Adjacency adjacency_for(const Relation& relation, DerivedIndex& derived, const Instance& given,
                          std::span<const VoxelTable* const> voxel_tables) const {
    if (relation.form == Form::matches) return derived.matches.adjacency(relation, given);
    if (relation.form == Form::cell) {
      const VoxelTable* voxel_table = voxel_tables[relation.pattern];
      return {.indices = reinterpret_cast<const std::int32_t*>(voxel_table->voxels().data()),
              .voxel_table = voxel_table};
    }
    if (relation.form == Form::window) {
      const WindowShape& shape = op_.windows[relation.window];
      const Window& window = windows_[relation.window];
      const VoxelTable& anchors = *voxel_tables[relation.is_inverse ? shape.inputs : shape.outputs];
      const KernelMap& map =
          anchors.map_to(*voxel_tables[relation.pattern], window, relation.is_inverse);
      return {std::ssize(anchors.voxels()),
              map.offsets.data(),
              map.rows.data(),
              map.taps.data(),
              map.by_tap.data(),
              window.taps()};
    }
    const std::shared_ptr<const Csr>& pattern = given.patterns.at(relation.pattern);
    const bool is_permuted = relation.form == Form::column || relation.form == Form::sorted_row;
    if (relation.form != Form::row && derived.source.lock() != pattern) {
      derived = relation.form == Form::sorted_row ? DerivedIndex{pattern, sort_rows(*pattern)}
                : is_permuted                     ? DerivedIndex{pattern, transpose(*pattern)}
                              : DerivedIndex{pattern, {}, row_of_each_entry(*pattern)};
    }
    const Csr& lists = is_permuted ? derived.columns.pattern : *pattern;
    return {lists.row_count(), lists.offsets.data(), lists.columns.data(),
            is_permuted ? derived.columns.entries.data() : derived.rows.data()};
  }

  // Scratch memory holds nothing between runs, so all the plans that a thread runs share it.
  AlignedBuffer& next_scratch() {
    thread_local std::vector<AlignedBuffer> scratch;
    if (scratch_in_use_ == scratch.size()) scratch.emplace_back();
    return scratch[scratch_in_use_++];
  }

  // An intermediate, or a parameter whose last axis is not packed, gets scratch memory.
  void bind_tensor(TensorId id, const TensorView* view) {
    const Tensor& tensor = op_.tensors[id];
    TensorMemory& memory = context_.tensors[id];
    const std::size_t last = memory.shape.size() - 1;
    packed_[id].data = nullptr;
    // A clamped subscript is 0 even where its axis is empty, so one row stands in for such a
    // tensor.
    TensorView stand_in(nullptr, tensor.type, memory.shape);
    if (memory.shape.element_count() == 0) {
      stand_in.data = next_scratch().reserve((memory.shape[last] + 1) * size_of(tensor.type));
      for (std::size_t axis = 0; axis <= last; ++axis) stand_in.strides[axis] = axis == last;
      view = &stand_in;
    }
    if (view == nullptr ||
        (!memory.shape.empty() && memory.shape[last] > 1 && view->strides[last] != 1)) {
      packed_[id] = {next_scratch().reserve(bytes_of(id)), tensor.type, memory.shape};
      if (view != nullptr && tensor.role != Tensor::Role::output) {
        copy_strided({view->data, view->type, memory.shape, view->strides}, packed_[id]);
      }
      view = &packed_[id];
    }
    memory.data = static_cast<std::byte*>(view->data);
    memory.part_bytes = static_cast<std::int64_t>(size_of(part_type(tensor.type)));
    memory.strides = view->strides;
    for (std::size_t axis = 0; is_complex(tensor.type) && axis < memory.shape.size(); ++axis) {
      memory.strides[axis] *= 2;
    }
  }

  std::size_t bytes_of(TensorId id) const {
    const Shape& shape = context_.tensors[id].shape;
    double count = 1;
    for (const std::int64_t extent : shape) count *= extent;
    if (count > INT64_MAX / 32.0) {
      reject("'{}' would be {}, which no memory can hold", op_.tensors[id].words(),
             shape_text(shape));
    }
    return shape.element_count() * size_of(op_.tensors[id].type);
  }

  Instance instance_;  // As rewritten, with the last run's extents.
  const Op& op_;
  std::vector<std::variant<Routine, AxisTransform, Traversal, Sweep, Check, Inversion>> steps_;
  std::set<TensorId> written_;
  std::vector<Window> windows_;
  std::vector<Relation> relations_;
  std::vector<DerivedIndex> derived_;
  std::map<TensorId, std::pair<Csr, Transposed>> inverses_;
  std::size_t scratch_in_use_ = 0;
  std::vector<TensorView> packed_;  // By tensor: its scratch memory in this run, or null data.
  RunContext context_;
};

Executable::Executable(const Instance& instance) : state_(std::make_unique<State>(instance)) {}
Executable::~Executable() = default;

const Report& Executable::report() const { return state_->report; }

std::size_t Executable::held_bytes() const { return state_->held_bytes; }

void Executable::run(const Instance& instance, std::span<const TensorView> views,
                     std::span<const VoxelTable* const> voxel_tables) {
  state_->run(instance, views, voxel_tables);
}

}  // namespace spartile::cpu
