// The host's side of templates/matrix/tiles.cuh.
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/packing.hpp"
#include "compiler/families/matrix/tiles/tile_weights.hpp"

namespace spartile::compiler {
namespace {

class PackedWeights final : public TileWeights {
 public:
  PackedWeights(const MatrixProblem& matrix, const LinearMessage& linear)
      : TileWeights({linear}), matrix_(matrix), linear_(products.front()) {}

  std::string kernel_name() const override { return "tiles"; }

  int row_bytes(int slice) const override {
    return slice * size_of(held_type(matrix_.problem.op, linear_.dense));
  }

  int own_bytes(int tile_rows) const override {
    return tile_rows * tile_columns * size_of(linear_.weight_type);
  }

  std::vector<Work> earlier_work(const TilesConfig& config, double tiles) const override {
    return packing_work(matrix_, {&linear_.weight, 1}, size_of(linear_.weight_type),
                        tiles * config.tile_rows * tile_columns);
  }

  std::vector<std::string> write(KernelWriter& kernel, Program& program, Variant& variant,
                                 const TilesConfig& config, TileFormat& format) const override {
    const std::int64_t slot_count = format.slot_count();
    const Packed weights =
        add_packing(program, variant, matrix_, {std::move(format.slots), slot_count, &linear_});
    write_op(kernel, matrix_, config.shape);
    return {kernel.pointer("const void", "weights", weights.buffer),
            kernel.integer("slot_count", weights.slot_count)};
  }

 private:
  const MatrixProblem& matrix_;
  const LinearMessage& linear_;
};

}  // namespace

std::unique_ptr<TileWeights> packed_weights(const MatrixProblem& matrix, std::string& why_not) {
  const std::optional<LinearMessage> linear = as_linear(matrix.problem.op, matrix.nest, why_not);
  return linear ? std::make_unique<PackedWeights>(matrix, *linear) : nullptr;
}

}  // namespace spartile::compiler
