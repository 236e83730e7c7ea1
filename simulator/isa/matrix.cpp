// Tensor-core instructions. Their fragments share one layout: a register of a warp holds a tile of
// 8 lines of 16 bytes, and lane l has bytes 4 (l % 4) to 4 (l % 4) + 3 of line l / 4.

#include "simulator/isa/floating.hpp"
#include "simulator/isa/narrow_floats.hpp"
#include "simulator/isa/opcodes.hpp"
#include "simulator/isa/tensor_core.hpp"
#include "simulator/machine/access.hpp"
#include "simulator/machine/block.hpp"
#include "simulator/machine/poison.hpp"

namespace spartile::sim {
namespace {

constexpr int m = 16;
constexpr int n = 8;

/// One value for each lane, out of a register that may hold two.
template <class Format>
Lanes<double> unpack(Source<uint32_t> words, int half) {
  Lanes<double> values;
#pragma omp simd
  for (int lane = 0; lane < warp_size; ++lane) {
    values[lane] = Format::to_float(words[lane] >> 16 * half);
  }
  return values;
}

/// Operands: four of D, four of A (top left, bottom left, top right, bottom right), two of B, four
/// of C. A line of A is a row, and a line of B is a column. Lane l has columns 2 (l % 4) and
/// 2 (l % 4) + 1 of row l / 4 of C and D, and then the same eight rows further down.
template <class Format, int k>
SPARTILE_SIM_USE_FMA_UNITS [[gnu::flatten]] void multiply_add(Warp& warp, const Operand* d) {
  const Operand* const a = d + 4;
  const Operand* const b = a + 4;
  const Operand* const c = b + 2;

  // Both factors spread k over registers, halves and lanes alike, so any order of these will do.
  constexpr int slices = k / 4;
  std::array<std::array<Lanes<double>, slices>, 2> left;
  double right[k][n];
  for (int slice = 0; slice < slices; ++slice) {
    const int part = slice % 2;
    const int half = slice / 2;
    left[0][slice] = unpack<Format>(warp.read<uint32_t>(a[2 * part]), half);
    left[1][slice] = unpack<Format>(warp.read<uint32_t>(a[2 * part + 1]), half);
    const Lanes<double> columns = unpack<Format>(warp.read<uint32_t>(b[part]), half);
#pragma GCC unroll 32
    for (int lane = 0; lane < warp_size; ++lane) {
      right[4 * slice + lane % 4][lane / 4] = columns[lane];
    }
  }

  double products[2][8 * n];
  for (int row = 0; row < m; ++row) {
#pragma omp simd
    for (int column = 0; column < n; ++column) {
      double sum = -0.0;
#pragma GCC unroll 16
      for (int step = 0; step < k; ++step) {
        sum += left[row / 8][step / 4][row % 8 * 4 + step % 4] * right[step][column];
      }
      products[row / 8][row % 8 * n + column] = sum;
    }
  }

  Lanes<float> results[4];  // apart from D, which may share registers with C in any order
  for (int part = 0; part < 4; ++part) {
    const auto addends = warp.read<float>(c[part]);
#pragma omp simd
    for (int lane = 0; lane < warp_size; ++lane) {
      results[part][lane] =
          truncate_to_f32(products[part / 2][2 * lane + part % 2] + addends[lane]);
    }
  }
  for (int part = 0; part < 4; ++part) {
    warp.write(d[part], all_lanes, [&](int lane) { return canonical(results[part][lane]); });
  }
}

template <class Format, int k>
void complete_mma(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_whole_warp(warp, lanes);
  multiply_add<Format, k>(warp, instruction.operands.data());
  warp.launch().counters.mma_flops += 2 * m * n * k;
}

void mma(Decoder& decoder) {
  const Type result = decoder.take_type();
  const Type factor = decoder.take_type();
  if (result != Type::f32 || decoder.take_type() != factor || decoder.take_type() != Type::f32 ||
      (factor != Type::f16 && factor != Type::bf16 && factor != Type::tf32)) {
    decoder.refuse("only f16, bf16 and tf32 products that add up in f32 are supported");
  }
  decoder.require(factor == Type::tf32 ? "m16n8k8" : "m16n8k16");
  if (decoder.form.find(".row.col") == std::string::npos) decoder.refuse("it must be .row.col");
  decoder.require("row");
  decoder.require("col");
  decoder.destinations(4, 32);
  for (const int count : {4, 2, 4}) decoder.sources(count, 32);
  whole_warp(decoder, factor == Type::f16    ? complete_mma<F16, 16>
                      : factor == Type::bf16 ? complete_mma<BF16, 16>
                                             : complete_mma<TF32, 8>);
}

/// Lanes 8 t to 8 t + 7 give the addresses of the lines of tile t.
template <bool transposed>
void complete_ldmatrix(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_whole_warp(warp, lanes);
  const int tiles = instruction.operand_count - 1;
  const Access access(warp, instruction, instruction.operands[tiles], lanes_below(8 * tiles));
  if (access.shared_lanes() != lanes_below(8 * tiles)) {
    warp.fault(first_lane(~access.shared_lanes()), CUDA_ERROR_INVALID_ADDRESS_SPACE,
               "ldmatrix reads only shared memory");
  }
  access.count_bank_cycles();

  for (int tile = 0; tile < tiles; ++tile) {
    warp.write(instruction.operands[tile], lanes, [&](int lane) -> uint32_t {
      if (!transposed) return load_cell<uint32_t>(access.cells(8 * tile + lane / 4) + lane % 4 * 4);
      const auto element = [&](int line) {
        return uint32_t{load_cell<uint16_t>(access.cells(8 * tile + line) + lane / 4 * 2)};
      };
      return element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
    });
  }

  // A line goes to several lanes, so the lane that named it must not count as its only reader.
  if (RaceChecker* checker = warp.block().race_checker()) {
    for (const int neighbour : {0, 1}) {
      Lanes<uint64_t> addresses;
      for (int lane = 0; lane < warp_size; ++lane) {
        addresses[lane] = access.addresses()[lane ^ neighbour];
      }
      checker->read({warp, instruction, addresses, access.shared_lanes(), 16});
    }
  }
}

void ldmatrix(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  decoder.require("m8n8");
  decoder.require("b16");
  decoder.destinations(1 << decoder.require_one_of({"x1", "x2", "x4"}), 32);
  instruction.space = decoder.take_space();
  instruction.offset = decoder.address(instruction.space);
  instruction.access_bytes = 16;
  whole_warp(decoder, decoder.take("trans") ? complete_ldmatrix<true> : complete_ldmatrix<false>);
}

}  // namespace

Opcodes matrix_opcodes() { return {{"mma", mma}, {"ldmatrix", ldmatrix}}; }

}  // namespace spartile::sim
