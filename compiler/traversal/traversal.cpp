#include "compiler/traversal/traversal.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/choices.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/matrix/intake.hpp"
#include "templates/scheduler/format.cuh"
#include "templates/traversal/format.cuh"

namespace spartile::compiler {
namespace {

using namespace dsl;

struct TraversalSchedule {
  int threads;
  int spawn;  ///< A node with more edges spawns blocks, each for twice as many.
  bool has_buckets;
};

// With `d[u] + 1`, a round's values are all alike, so rounds are buckets already.
bool counts_hops(const Expr& message) {
  const auto is_fixed = [](const Expr& expr) { return free_indices(expr).empty(); };
  return (message.is(Function::add) || message.is(Function::subtract)) &&
         std::ranges::count_if(message.operands, is_fixed) == 1 &&
         std::ranges::any_of(message.operands, [](const Expr& expr) { return expr.as<Access>(); });
}

class Traversal {
 public:
  Traversal(Program& program, const Problem& problem, const Nest& nest)
      : program_(program),
        problem_(problem),
        nest_(nest),
        statement_(nest.statements.front()),
        name_(problem.op.tensors[statement_.target].name),
        vertices_(problem.op.indices[nest.row].range),
        nodes_(problem.element_count(statement_.target)),
        edges_(problem.value_of(problem.entry_count(nest.pattern))) {
    if (nodes_ > INT32_MAX) {
      reject("'relax' takes at most {} values, and '{}' has {}", INT32_MAX, name_, nodes_);
    }
    edges_ *= nodes_ / std::max<std::int64_t>(problem.value_of(vertices_), 1);
    // Spawned blocks are counted in 32 bits.
    if (constexpr std::int64_t most_edges = 1LL << 36; edges_ > most_edges) {
      reject("'relax' takes at most {} edges over all of a batch, and '{}' has {}", most_edges,
             name_, edges_);
    }
    const Schedule& asked = problem.op.schedule;
    const std::optional<std::string> buckets = asked.word("buckets");
    schedule_ = {asked.count("threads").value_or(512), asked.count("spawn").value_or(128),
                 buckets ? buckets == "adaptive" : !counts_hops(message())};
  }

  Variant build() const {
    KernelWriter kernel(program_, problem_, "traversal/relax.cuh", "relax", schedule_.threads,
                        false);
    // Messages go the other way from the reduction, which names what a vertex receives.
    Domain sent = *nest_.domain;
    sent.form = sent.form == Domain::Form::row ? Domain::Form::column : Domain::Form::row;
    // Rounds wait on memory, and 64 registers let half a multiprocessor's warps do so at once.
    kernel.keep_resident(std::min(1024 / schedule_.threads, 16));
    kernel.alias("Value", cuda_type(problem_.op, statement_.value.kind));
    kernel.constant("is_min", statement_.value.as<Reduction>()->reducer == Reducer::min);
    kernel.constant("is_permuted", sent.form == Domain::Form::column);
    kernel.constant("has_buckets", schedule_.has_buckets);
    kernel.constant("warp_edges", schedule_.spawn);
    kernel.constant("block_edges", 2 * schedule_.spawn);
    write_op(kernel);
    Variant variant;
    kernel
        .finish(variant,
                {batch_argument(kernel, batch_extents(problem_.op, nest_)), kernel.lines(sent),
                 plan_argument(kernel)},
                {blocks()})
        .is_cooperative = true;
    return variant;
  }

  StepReport report() const {
    StepReport report{fmt::format("{}: relaxed along the edges of {} until nothing changes", name_,
                                  problem_.op.tensors[nest_.pattern].name),
                      {{"path", "traversal"},
                       {"buckets", schedule_.has_buckets ? "adaptive" : "none"},
                       {"spawn", std::to_string(schedule_.spawn)},
                       {"threads", std::to_string(schedule_.threads)}}};
    note_scheduler_limits(problem_.op.schedule, report);
    report.statistics = {{"values", nodes_}, {"edges", edges_}};
    report.reasons.push_back(
        fmt::format("All rounds run in one launch of at most {} blocks, {}.", blocks(),
                    schedule_.has_buckets ? "and the best values send first"
                                          : "and every value that changes sends at once"));
    return report;
  }

 private:
  const Expr& message() const { return statement_.value.operands[0]; }

  // A barrier takes longer with every block, so small graphs get few.
  std::int64_t blocks() const {
    constexpr int work_per_thread = 16;
    return std::clamp<std::int64_t>(
        problem_.op.schedule.count("blocks").value_or(std::min<std::int64_t>(
            ceil_div(nodes_ + edges_, work_per_thread * schedule_.threads), INT32_MAX)),
        1, INT32_MAX);
  }

  void write_op(KernelWriter& kernel) const {
    const Op& op = problem_.op;
    const Access own{statement_.target, statement_.indices};
    FunctionWriter load(kernel, nest_, 1);
    load.add(fmt::format("return {};", load.value({own, {}, 0, statement_.value.kind})));
    load.define("Config::Value load(const Point& at)");

    FunctionWriter send(kernel, nest_, 1, [&](const Expr& expr) -> std::optional<std::string> {
      const bool is_sum = expr.is(Function::add) || expr.is(Function::subtract);
      if (expr.kind == Kind::integer && (is_sum || expr.is(Function::multiply))) {
        const std::string left = send.value(expr.operands[0]);
        return fmt::format("saturated((long long){} {} {})", left,
                           info_of(*expr.as<Function>()).spelling, send.value(expr.operands[1]));
      }
      const auto* access = expr.as<Access>();
      if (access == nullptr || access->tensor != statement_.target) return std::nullopt;
      return "sent";
    });
    send.add(fmt::format("return {};", send.value(message())));
    send.define("Config::Value message(const Point& at, Config::Value sent)");

    FunctionWriter store(kernel, nest_, 1);
    store.add(fmt::format("{} = convert<{}>(value);", store.element(own),
                          cuda_type(op.tensors[statement_.target].type)));
    store.define("void store(const Point& at, Config::Value value)");
  }

  std::string space_argument(KernelWriter& kernel) const {
    const auto per_node = [&](std::int64_t bytes) { return program_.add_scratch(nodes_ * bytes); };
    // A node is spawned at most once in a round, so this much room is always enough.
    const std::int64_t capacity =
        std::min<std::int64_t>({nodes_, edges_ / (schedule_.spawn + 1),
                                problem_.op.schedule.count("queue").value_or(INT32_MAX)});
    QueueBuffers queues = program_.add_queue(2 * capacity);
    queues.capacity = capacity;
    return designated(
        {kernel.pointer("void", "keys",
                        per_node(size_of(problem_.op.working_type(statement_.value.kind)))),
         kernel.pointer("unsigned", "stamps", per_node(sizeof(unsigned))),
         kernel.pointer("unsigned", "is_piled", per_node(sizeof(unsigned))),
         kernel.pointer("unsigned long long", "parents", per_node(sizeof(std::uint64_t))),
         kernel.pointer("Span", "lists", per_node(2 * sizeof(Span))),
         kernel.pointer("unsigned", "piles", per_node(2 * sizeof(unsigned))),
         ".queues = " + queue_argument(kernel, queues),
         kernel.pointer("RoundTally", "tallies",
                        program_.add_scratch(round_tallies * round_tally_bytes))});
  }

  std::string plan_argument(KernelWriter& kernel) const {
    // Nodes enough for about two edges to a lane.
    const std::int64_t least_per_warp =
        power_of_two_within(64 * nodes_ / std::max<std::int64_t>(edges_, 1), 1, 32);
    const BufferId alarm = program_.add_alarm(Error::Kind::device, divergence_message(name_));
    return designated(
        {kernel.integer("vertices", vertices_), kernel.integer("least_per_warp", least_per_warp),
         ".space = " + space_argument(kernel),
         kernel.pointer("unsigned", "barrier", program_.add_zeros(sizeof(unsigned))),
         kernel.pointer("unsigned", "alarm", alarm),
         kernel.pointer("unsigned long long", "rounds_run", program_.add_tally("rounds")),
         kernel.pointer("unsigned long long", "edges_relaxed",
                        program_.add_tally("edges_relaxed"))});
  }

  Program& program_;
  const Problem& problem_;
  const Nest& nest_;
  const Statement& statement_;
  std::string name_;
  Extent vertices_;
  std::int64_t nodes_;  // Vertices, for each batch index. So are the edges.
  std::int64_t edges_;
  TraversalSchedule schedule_{};
};

}  // namespace

void add_traversal_step(Program& program, const Problem& problem, const Nest& nest) {
  const Traversal traversal(program, problem, nest);
  program.steps.push_back({traversal.build()});
  program.report.steps.push_back(traversal.report());
}

}  // namespace spartile::compiler
