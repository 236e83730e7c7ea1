#include "compiler/families/fft/pass.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "compiler/families/fft/lanes.hpp"
#include "compiler/families/fft/layout.hpp"
#include "compiler/families/fft/work.hpp"

namespace spartile::compiler::fft {
namespace {

constexpr std::size_t most_orders = 12;
constexpr int quick_starts = 3;
constexpr int thorough_starts = 24;
constexpr int most_warps = 32;
constexpr int most_blocks = 16;
constexpr int most_points = 64;

using Orders = std::vector<std::vector<int>>;

// The first and last radices decide how accesses coalesce, so each factoring is tried in every
// rotation. A contiguous line that is one butterfly would be read by one lane, so a radix of 1 is
// added to copy it with coalescing.
Orders orders_for(Radices& radices, const Piece& piece) {
  if (piece.length == 1) return {{1}};
  Orders orders;
  const std::vector<Radices::Factoring>& factorings = radices.factorings(piece.length);
  const bool needs_more = piece.is_contiguous() && factorings.front().radices.size() == 1;
  for (const Radices::Factoring& factoring : factorings) {
    if (factoring.cycles > 1.5 * factorings.front().cycles && !needs_more) break;
    std::vector<int> order = factoring.radices;
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      intern(orders, order);
      std::rotate(order.begin(), order.begin() + 1, order.end());
    }
  }
  if (const int radix = orders[0][0]; needs_more)
    orders.insert(orders.end(), {{1, radix}, {1, radix, 1}});
  orders.resize(std::min(orders.size(), most_orders));
  return orders;
}

std::vector<int> joined(const Orders& by_piece) {
  std::vector<int> all;
  for (const std::vector<int>& part : by_piece) all.insert(all.end(), part.begin(), part.end());
  return all;
}

int registers_of(const FftProblem& fft, const Pass& pass) {
  int registers = 0;
  for (const int radix : pass.radices) {
    registers = std::max(registers, registers_for(radix, pass.points, fft.point_bytes));
  }
  // Untangling, and the statements between two transforms, come on top of a butterfly's own.
  return registers + (fft.is_packed || fft.second() ? 8 : 0);
}

Pass start_pass(const FftProblem& fft, const Tile& tile, std::vector<int> radices, int padding) {
  Pass pass(fft, tile, std::move(radices));
  pass.padding = padding;
  pass.points = std::max(std::ranges::max(pass.radices), usual_points(fft.point_bytes));
  return pass;
}

// One piece at a time, while the others keep their best so far.
std::vector<int> choose_radices(const FftProblem& fft, Radices& radices, const Tile& tile,
                                int padding) {
  Orders best;
  for (const Piece& piece : tile.pieces) best.push_back(orders_for(radices, piece).front());
  double least = HUGE_VAL;
  for (std::size_t piece = 0; piece < best.size(); ++piece) {
    Orders trial = best;
    for (const std::vector<int>& order : orders_for(radices, tile.pieces[piece])) {
      trial[piece] = order;
      if (piece > 0 && trial == best) continue;
      Pass pass = start_pass(fft, tile, joined(trial), padding);
      const double crowding = 1 + 3.0 / resident_warps(registers_of(fft, pass));
      const double cost = crowding * choose_layout(fft, pass, quick_starts, least / crowding);
      if (cost < least) {
        least = cost;
        best = trial;
      }
    }
  }
  return joined(best);
}

void check_radices(const FftProblem& fft, const Tile& tile, const std::vector<int>& radices) {
  std::vector<std::int64_t> ends{1};
  for (const int radix : radices) {
    if (radix > largest_radix) {
      fft.step.refuse(keys::radices, fmt::format("a radix is at most {}", largest_radix));
    }
    ends.push_back(ends.back() * radix);
  }
  std::int64_t end = 1;
  for (const Piece& piece : tile.pieces) {
    end *= piece.length;
    if (!contains(ends, end)) {
      fft.step.refuse(keys::radices,
                      fmt::format("one spans two axes; those up to the end of the first must "
                                  "multiply to {}",
                                  end));
    }
  }
}

// As many as the registers allow the resident blocks, less those that would only wait at barriers.
int choose_warps(const FftProblem& fft, const Pass& pass) {
  const int most = std::clamp(
      resident_warps(registers_of(fft, pass)) / resident_blocks(fft, pass.slots), 1, most_warps);
  int best = 1;
  double least = HUGE_VAL;
  for (int warps = 1; warps <= most; ++warps) {
    double cycles = 0;
    for (const Stage& stage : pass.stages) {
      cycles += ceil_div(stage.lanes(), warps * warp_size) * stage.cycles(fft.point_bytes);
    }
    if (cycles < 0.97 * least) {
      least = cycles;
      best = warps;
    }
  }
  return best;
}

}  // namespace

Pass design_pass(const FftProblem& fft, Radices& radices, const Tile& tile, std::size_t number) {
  const int widest_pad = banks_for(fft) - 1;
  const int padding = fft.for_pass(keys::padding, number, 0, widest_pad).value_or(widest_pad);
  const Orders given = fft.asked.radices.value_or(Orders{});
  if (!given.empty()) check_radices(fft, tile, given[number]);
  Pass pass = start_pass(
      fft, tile, given.empty() ? choose_radices(fft, radices, tile, padding) : given[number],
      padding);
  if (choose_layout(fft, pass, thorough_starts, HUGE_VAL) == HUGE_VAL) {
    fft.step.refuse(
        given.empty() ? keys::lines : keys::radices,
        fmt::format("with a spare place for the last bin, pass {} outgrows shared memory",
                    number + 1));
  }

  pass.points = fft.for_pass(keys::points, number, std::ranges::max(pass.radices), most_points)
                    .value_or(pass.points);
  const std::optional<int> threads = fft.asked.threads;
  pass.warps = fft.for_pass(keys::warps, number, 1, most_warps)
                   .value_or(threads ? *threads / warp_size : choose_warps(fft, pass));
  pass.registers = registers_of(fft, pass);
  pass.resident = std::clamp(resident_warps(pass.registers) / pass.warps, 1,
                             resident_blocks(fft, pass.slots, most_blocks));
  return pass;
}

}  // namespace spartile::compiler::fft
