// The host's side of templates/matrix/scored_tiles.cuh and scored_sums.cuh.
#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/tiles/slot_writer.hpp"
#include "compiler/families/matrix/tiles/tile_weights.hpp"
#include "compiler/families/matrix/work.hpp"

namespace spartile::compiler {
namespace {

WeightKind weight_kind(const dsl::Expr& weight) {
  if (weight.is(dsl::Function::softmax)) return WeightKind::online_softmax;
  return weight.is(dsl::Function::softmax_from) ? WeightKind::softmax : WeightKind::any;
}

// A softmax gives up what is far below its peak, and so does a 16-bit weight. Its rounding loses no
// more than rounding an output to that type does.
ScalarType weight_type(const dsl::Op& op, const LoopNest& nest,
                       std::span<const LinearMessage> products) {
  const ScalarType dense_type = held_type(op, products.front().dense);
  const auto has_softmax = [](const LinearMessage& sum) {
    bool found = false;
    walk(sum.weight, [&](const dsl::Expr& part) { found |= weight_kind(part) != WeightKind::any; });
    return found;
  };
  const auto is_narrow = [&](const dsl::Statement& statement) {
    return op.tensors[statement.target].type == dense_type;
  };
  return std::ranges::all_of(products, has_softmax) &&
                 std::ranges::all_of(nest.statements, is_narrow)
             ? dense_type
             : ScalarType::f32;
}

class ScoredWeights final : public TileWeights {
 public:
  ScoredWeights(const MatrixProblem& matrix, std::vector<LinearMessage> sums,
                std::vector<DotScore> dots, int depth_slice)
      : TileWeights(std::move(sums)),
        matrix_(matrix),
        dots_(std::move(dots)),
        depth_slice_(depth_slice),
        slots_(matrix) {}

  std::string kernel_name() const override {
    return products.empty() ? "scored_sums" : "scored_tiles";
  }

  int row_bytes(int slice) const override {
    int bytes =
        static_cast<int>(dots_.size()) * depth_slice_ * size_of(type_of(dots_.front().right));
    for (const LinearMessage& sum : products)
      bytes += sums_keys() ? 0 : slice * size_of(type_of(sum.dense));
    return bytes;
  }

  int own_bytes(int) const override {
    const auto scalars = std::max<std::size_t>(slots_.column_scalars().size(), 1);
    return static_cast<int>(sizeof(TileMask) + scalars * tile_columns * sizeof(float));
  }

  WeighingWork work(const TilesConfig& config) const override {
    const ScalarType left_type = dots_.front().left_type;
    const double depth = depth_slice_ * dots_.size();
    const double slots = config.tile_rows / 2.0;
    const bool is_exact = config.precision == Precision::exact;
    const ExpressionWork slot = slot_work(config);
    constexpr double masking = 3;
    constexpr double softmax = 12;
    constexpr double per_scalar = 12;
    constexpr double ranging = 10;
    constexpr double splitting = 3;
    double per_slot = masking + slot.instructions + (matrix_.nest.softmax() ? softmax : 0);
    for (const LinearMessage& sum : products) {
      const WeightKind kind = weight_kind(sum.weight);
      if (sum.weight_type == ScalarType::f16 && kind != WeightKind::online_softmax) {
        per_slot += kind == WeightKind::any ? ranging : 1;
      }
      if (sum.weight_type != ScalarType::f32 && kind == WeightKind::any && is_exact) {
        per_slot += splitting + config.shape.slice() / 64.0;
      }
    }
    // Past the depth, each copy is tested and its place zeroed.
    constexpr double padding = 3;
    const double copies = depth / matrix_.scoring->vector() * tile_columns / warp_size;
    const double padded = matrix_.scoring->depth() < depth_slice_ ? padding * copies : 0;
    // The lanes of one load hold four columns between them.
    const double loaded = slot.direct_bytes + (slot.load_bytes - slot.direct_bytes) / 8;
    constexpr double listing_bytes = 24 * warp_size;

    // The panel's own rows stay in registers.
    const double left_bytes = depth * size_of(left_type);
    constexpr double setup = 90;
    constexpr double per_byte = 0.3;
    constexpr double per_load = 4;
    constexpr double weighing_registers = 20;
    return {.instructions = depth / 16 * dot_instructions(left_type, is_exact) + slots * per_slot +
                            padded + per_scalar * slots_.column_scalars().size(),
            .loaded_bytes = slots * (loaded + lists_entries() * listing_bytes),
            .setup_instructions = setup * std::max<double>(products.size(), 1) +
                                  per_byte * left_bytes +
                                  per_load * depth / 2 / matrix_.scoring->vector(),
            .setup_bytes = config.tile_rows * left_bytes,
            .registers = weighing_registers + left_bytes / 8,
            .depth = depth,
            .left_type = left_type,
            .right_type = type_of(dots_.front().right)};
  }

  std::vector<std::string> write(KernelWriter& kernel, Program& program, Variant&,
                                 const TilesConfig& config, TileFormat& format) const override {
    write_scored_op(kernel, matrix_, config.shape, matrix_.scoring->vector());
    matrix_.scoring->write_dots(kernel, dots_, depth_slice_);
    slots_.write_shared_parts(kernel);
    products.empty() ? write_sums(kernel) : write_weights(kernel);

    const int tile_slots = config.tile_rows * tile_columns;
    const bool lists = lists_entries();
    std::vector<TileMask> masks(format.first_tiles.back());
    std::vector<std::int32_t> entries(lists ? format.slot_count() : 0);
    for (std::int32_t entry = 0; entry < matrix_.entry_count(); ++entry) {
      const std::int32_t slot = format.slots[entry];
      if (slot < 0) continue;
      masks[slot / tile_slots].set(slot % tile_slots);
      if (lists) entries[slot] = matrix_.original(entry);
    }
    return {kernel.pointer("const void", "weights", program.add_array(std::move(masks))),
            kernel.pointer("const int", "slot_entries",
                           lists ? program.add_array(std::move(entries)) : dsl::no_id)};
  }

 private:
  ScalarType type_of(const dsl::Expr& read) const { return held_type(matrix_.problem.op, read); }

  bool lists_entries() const { return reads_entries(matrix_.problem.op, matrix_.nest.reductions); }

  // The dot product that gathers the same rows as a sum does, or the number of dot products.
  std::size_t key_of(const LinearMessage& sum) const {
    dsl::Expr key = sum.dense;
    rename_indices(key, {matrix_.nest.feature}, {matrix_.nest.depth});
    return std::ranges::find(dots_, key, &DotScore::right) - dots_.begin();
  }

  bool sums_keys() const {
    return std::ranges::all_of(products,
                               [&](const auto& sum) { return key_of(sum) < dots_.size(); });
  }

  void write_weights(KernelWriter& kernel) const {
    FunctionWriter weight = slots_.function(kernel);
    weight.return_nth(products, [&](const LinearMessage& sum) { return weight.value(sum.weight); });
    weight.define("float weight(const auto& slot, float softmax, int n)");

    FunctionWriter kind(kernel, matrix_.nest, 1);
    kind.return_nth(products, [](const LinearMessage& sum) {
      constexpr std::array names{"online_softmax", "softmax", "any"};
      return fmt::format("WeightKind::{}", names[static_cast<int>(weight_kind(sum.weight))]);
    });
    kind.define("WeightKind kind_of(int n)");

    kernel.constant("sums_keys", sums_keys());
    if (!sums_keys()) return;
    FunctionWriter key(kernel, matrix_.nest, 1);
    key.return_nth(products, [&](const LinearMessage& sum) { return key_of(sum); });
    key.define("int key_of(int n)");
  }

  void write_sums(KernelWriter& kernel) const {
    FunctionWriter function = slots_.function(kernel);
    std::vector<std::string> terms;
    terms.reserve(matrix_.nest.reductions.size());
    for (const dsl::Expr& sum : matrix_.nest.reductions)
      terms.push_back(function.term(sum.operands[0]));
    function.add(fmt::format("totals.items[0].add({});", join(terms)));
    function.define("void add_slot(Totals& totals, const auto& slot, float softmax)");
  }

  // For a slot in each lane.
  ExpressionWork slot_work(const TilesConfig& config) const {
    const LoopNest& nest = matrix_.nest;
    std::vector<dsl::Expr> given = nest.scores;
    for (const auto* scalars : {&slots_.row_scalars(), &slots_.column_scalars()}) {
      given.insert(given.end(), scalars->begin(), scalars->end());
    }
    if (nest.softmax()) given.push_back(*nest.softmax());
    ExpressionWork work(matrix_.problem, lanes_over(matrix_, config.shape, warp_size, 1), given);
    if (nest.softmax()) work.add(nest.softmax()->operands[0]);
    for (const DotScore& dot : dots_) work.add(dot.factor);
    for (const LinearMessage& sum : products) work.add(sum.weight);
    if (!products.empty()) return work;
    for (const dsl::Expr& sum : nest.reductions) {
      work.add(sum.operands[0]).instructions += 1 + combining_instructions(sum);
    }
    return work;
  }

  const MatrixProblem& matrix_;
  std::vector<DotScore> dots_;
  int depth_slice_;
  SlotWriter slots_;
};

}  // namespace

std::unique_ptr<TileWeights> scored_weights(const MatrixProblem& matrix, std::string& why_not) {
  const dsl::Op& op = matrix.problem.op;
  const LoopNest& nest = matrix.nest;
  std::vector<LinearMessage> products;
  if (!nest.reduces_scores()) {
    products = as_products(op, nest, most_products(nest), why_not);
    if (products.empty()) return nullptr;
    const ScalarType type = weight_type(op, nest, products);
    for (LinearMessage& sum : products) sum.weight_type = type;
    if (held_type(op, products.front().dense) != held_type(op, products.back().dense)) {
      why_not = "the sums gather rows of different types";
    }
  } else if (std::ranges::any_of(nest.reductions, [](const dsl::Expr& sum) {
               return sum.kind != dsl::Kind::real;
             })) {
    why_not = "tensor cores' scores are reduced to reals alone";
  }
  std::vector<DotScore> dots =
      why_not.empty() ? as_dots(op, nest, why_not) : std::vector<DotScore>{};
  if (dots.empty()) return nullptr;

  // The panel's own rows stay in registers for all of its tiles.
  const int least = 64 / size_of(held_type(op, dots.front().right));
  const auto most = static_cast<int>(512 / size_of(dots.front().left_type) / dots.size());
  if (matrix.scoring->depth() > most) {
    why_not = fmt::format("the scores' depth is at most {} here", most);
    return nullptr;
  }
  return std::make_unique<ScoredWeights>(matrix, std::move(products), std::move(dots),
                                         power_of_two_within(matrix.scoring->depth(), least, most));
}

}  // namespace spartile::compiler
