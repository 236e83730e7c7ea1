#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/traversal/problem.hpp"
#include "compiler/patterns/indexing.hpp"
#include "dsl/monotony.hpp"
#include "templates/scheduler/format.cuh"
#include "templates/traversal/format.cuh"

namespace spartile::compiler {
namespace {

using namespace dsl;

// A step's launches run one after another, and so share all of their memory but the keys.
class TraversalWriter {
 public:
  TraversalWriter(Program& program, const Traversal& traversal)
      : program_(program),
        traversal_(traversal),
        problem_(traversal.problem),
        nest_(traversal.nest),
        statement_(traversal.statement()),
        messages_(traversal.messages),
        schedule_(traversal.schedule),
        keys_(per_node(size_of(problem_.op.working_type(statement_.value.kind)))),
        barrier_(program.add_zeros(sizeof(unsigned))),
        rounds_(program.add_tally("rounds")),
        edges_(program.add_tally("edges_relaxed")) {}

  Variant write() {
    BufferId is_needed = no_id;
    if (messages_.joins_components) is_needed = add_components();
    if (messages_.is_undirected) return variant_;

    add_space();
    KernelWriter kernel = open("relax");
    const bool may_pull = schedule_.direction == Direction::both;
    kernel.constant("stores", !traversal_.has_links());
    kernel.constant("has_buckets", schedule_.buckets == Buckets::adaptive);
    kernel.constant("has_levels", messages_.step.has_value());
    kernel.constant("may_pull", may_pull);
    kernel.constant("may_gain", messages_.may_gain);
    if (messages_.step) write_step(kernel);
    finish(kernel, {edge_lists(kernel, true), may_pull ? edge_lists(kernel, false) : "{}",
                    plan_argument(kernel, keys_, is_needed)});
    if (traversal_.has_links()) add_links();
    return variant_;
  }

 private:
  BufferId per_node(std::int64_t bytes, bool is_used = true) const {
    return is_used ? program_.add_scratch(traversal_.nodes * bytes) : no_id;
  }

  std::vector<const LoopNest*> ways() const {
    return nest_.second ? std::vector{&nest_, nest_.second.get()} : std::vector{&nest_};
  }

  KernelWriter open(const std::string& name) {
    KernelWriter kernel(program_, problem_, fmt::format("traversal/{}.cuh", name), name,
                        *schedule_.threads, false);
    // Rounds wait on memory, and 64 registers let half a multiprocessor's warps do so at once.
    kernel.keep_resident(std::min(1024 / *schedule_.threads, 16));
    kernel.alias("Value", cuda_type(problem_.op, statement_.value.kind));
    kernel.constant("is_min", statement_.value.as<Reduction>()->reducer == Reducer::min);
    kernel.constant("ways", static_cast<int>(ways().size()));
    kernel.constant("warp_edges", *schedule_.spawn);
    kernel.constant("block_edges", 2 * *schedule_.spawn);

    const Access own{statement_.target, statement_.indices};
    FunctionWriter load(kernel, nest_, 1);
    load.add(fmt::format("return {};", load.value({own, {}, 0, statement_.value.kind})));
    load.define("Config::Value load(const Point& at)");
    write_store(kernel, own, "store(const Point& at, Config::Value value)");
    for (int number = 0; const LoopNest* way : ways()) write_message(kernel, *way, number++);
    return kernel;
  }

  void finish(KernelWriter& kernel, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), batch_argument(kernel, batch_extents(problem_.op, nest_)));
    kernel.finish(variant_, arguments, {traversal_.blocks()}).is_cooperative = true;
  }

  // Returns the word that says whether anything is left to relax.
  BufferId add_components() {
    KernelWriter kernel = open("components");
    kernel.constant("first_way_sends_along_rows", line_of(statement_).by_column);
    const BufferId has_one_way_edge = program_.add_scratch(sizeof(unsigned));
    const BufferId links =
        program_.add_scratch(problem_.value_of(traversal_.vertices()) * sizeof(unsigned));
    finish(kernel, {kernel.lines({nest_.pattern, nest_.row}),
                    designated({kernel.integer("vertices", traversal_.vertices()),
                                kernel.pointer("unsigned", "links", links),
                                kernel.pointer("void", "keys", keys_),
                                kernel.pointer("unsigned", "barrier", barrier_),
                                kernel.pointer("unsigned", "has_one_way_edge", has_one_way_edge),
                                kernel.pointer("unsigned long long", "rounds_run", rounds_),
                                kernel.pointer("unsigned long long", "edges_relaxed", edges_)})});
    return has_one_way_edge;
  }

  void add_links() {
    KernelWriter kernel = open("links");
    write_store(kernel, {parents_of(statement_), statement_.indices},
                "store_parent(const Point& at, int value)");
    finish(kernel, {edge_lists(kernel, true), kernel.pointer("const void", "final_keys", keys_),
                    plan_argument(kernel, per_node(sizeof(std::uint64_t)), no_id)});
  }

  void write_store(KernelWriter& kernel, const Access& target, std::string_view signature) const {
    FunctionWriter store(kernel, nest_, 1);
    store.add(fmt::format("{} = convert<{}>(value);", store.element({target}),
                          cuda_type(problem_.op.tensors[target.tensor].type)));
    store.define(fmt::format("void {}", signature));
  }

  Resolver sender_value() const {
    return [this](const Expr& expr) -> std::optional<std::string> {
      const auto* access = expr.as<Access>();
      if (access == nullptr || access->tensor != statement_.target) return std::nullopt;
      return "sent";
    };
  }

  void write_step(KernelWriter& kernel) const {
    FunctionWriter step(kernel, nest_, 1, sender_value());
    step.add(fmt::format("return {};", step.value(*messages_.step)));
    step.define("Config::Value step(Config::Value sent)");
  }

  void write_message(KernelWriter& kernel, const LoopNest& way, int number) {
    const Statement& statement = way.statements.front();
    FunctionWriter send(kernel, way, 1, sender_value());
    const std::optional<Expr> reversal = reversal_in(problem_.op, statement);
    if (reversal && reversal_flag_ == no_id) {
      reversal_flag_ =
          program_.add_error_flag(Error::Kind::input, reversal_message(traversal_.name()));
    }
    const std::string value = send.value(statement.value.operands[0]);
    send.add(fmt::format("return {{{}, {}}};", value, reversal ? send.value(*reversal) : "false"));
    send.define(fmt::format(
        "Offer<Config::Value> message(Way<{}>, const Point& at, Config::Value sent)", number));
  }

  // A reduction names what a vertex receives, so messages are sent the other way.
  std::string edge_lists(KernelWriter& kernel, bool by_sender) const {
    std::vector<std::string> lists;
    for (const LoopNest* way : ways()) {
      Domain::Sparse line = line_of(way->statements.front());
      line.by_column ^= by_sender;
      lists.push_back(kernel.lines(line));
    }
    return fmt::format("{{{{{}}}}}", join(lists));
  }

  void add_space() {
    const bool has_buckets = schedule_.buckets == Buckets::adaptive;
    // A node is spawned at most once in a round, so this much room is always enough.
    const std::int64_t capacity =
        std::min<std::int64_t>({traversal_.nodes, traversal_.edges / (*schedule_.spawn + 1),
                                schedule_.queue.value_or(INT32_MAX)});
    space_ = {.stamps = per_node(sizeof(unsigned)),
              .is_piled = per_node(sizeof(unsigned), has_buckets),
              .parents = per_node(sizeof(std::uint64_t), messages_.may_gain),
              .lists = per_node(2 * sizeof(Span)),
              .piles = per_node(2 * sizeof(unsigned), has_buckets),
              .queues = program_.add_queue(2 * capacity),
              .tallies = program_.add_scratch(round_tallies * round_tally_bytes),
              .progress = program_.add_scratch(progress_bytes)};
    space_.queues.capacity = capacity;
    if (messages_.may_gain || traversal_.has_links()) {
      divergence_flag_ =
          program_.add_error_flag(Error::Kind::device, divergence_message(traversal_.name()));
    }
  }

  std::string plan_argument(KernelWriter& kernel, BufferId keys, BufferId is_needed) const {
    // Nodes enough for about two edges to a lane.
    const std::int64_t least_per_warp = power_of_two_within(
        64 * traversal_.nodes / std::max<std::int64_t>(traversal_.edges, 1), 1, 32);
    const std::string space = designated(
        {kernel.pointer("void", "keys", keys), kernel.pointer("unsigned", "stamps", space_.stamps),
         kernel.pointer("unsigned", "is_piled", space_.is_piled),
         kernel.pointer("unsigned long long", "parents", space_.parents),
         kernel.pointer("Span", "lists", space_.lists),
         kernel.pointer("unsigned", "piles", space_.piles),
         ".queues = " + queue_argument(kernel, space_.queues),
         kernel.pointer("RoundTally", "tallies", space_.tallies)});
    return designated({kernel.integer("vertices", traversal_.vertices()),
                       kernel.integer("least_per_warp", least_per_warp), ".space = " + space,
                       kernel.pointer("void", "progress", space_.progress),
                       kernel.pointer("unsigned", "barrier", barrier_),
                       kernel.pointer("unsigned", "error_flag", divergence_flag_),
                       kernel.pointer("unsigned", "reversal_error_flag", reversal_flag_),
                       kernel.pointer("unsigned long long", "rounds_run", rounds_),
                       kernel.pointer("unsigned long long", "edges_relaxed", edges_),
                       kernel.integer("is_first", variant_.launches.empty()),
                       kernel.pointer("const unsigned", "is_needed", is_needed)});
  }

  Program& program_;
  const Traversal& traversal_;
  const Problem& problem_;
  const LoopNest& nest_;
  const Statement& statement_;
  const Messages& messages_;
  const TraversalSchedule& schedule_;
  BufferId keys_, barrier_, rounds_, edges_;
  BufferId divergence_flag_ = no_id, reversal_flag_ = no_id;
  struct {
    BufferId stamps, is_piled, parents, lists, piles;
    QueueBuffers queues;
    BufferId tallies, progress;
  } space_{};
  Variant variant_;
};

}  // namespace

Variant write_traversal(Program& program, const Traversal& traversal) {
  return TraversalWriter(program, traversal).write();
}

}  // namespace spartile::compiler
