// Lists the loops by type. This file is compiled once for each instruction set.
#include "cpu/loops/butterflies.hpp"
#include "cpu/loops/lines.hpp"
#include "cpu/loops/maps.hpp"
#include "cpu/loops/moves.hpp"
#include "cpu/loops/sums.hpp"

#define SPARTILE_QUOTE(name) #name
#define SPARTILE_NAME(name) SPARTILE_QUOTE(name)

namespace spartile::cpu::SPARTILE_VECTORS {
namespace {

template <class Choose>
auto for_real(ScalarType tile_type, const Choose& choose) {
  return tile_type == ScalarType::f32 ? choose(float{}) : choose(double{});
}

template <class Choose>
auto for_tile_type(ScalarType tile_type, const Choose& choose) {
  if (tile_type == ScalarType::i64) return choose(int64_t{});
  return tile_type == ScalarType::i32 ? choose(int32_t{}) : for_real(tile_type, choose);
}

template <class Choose>
auto for_pair(ScalarType stored, ScalarType tile_type, const Choose& choose) {
  if (stored == ScalarType::boolean) return choose(std::uint8_t{}, int32_t{});
  if (tile_type == ScalarType::i32) return choose(int32_t{}, int32_t{});
  if (tile_type == ScalarType::i64) return choose(int64_t{}, int64_t{});
  return for_real(tile_type, [&](auto real) {
    if (stored == ScalarType::f16) return choose(Float16{}, real);
    if (stored == ScalarType::bf16) return choose(BFloat16{}, real);
    return stored == ScalarType::f32 ? choose(float{}, real) : choose(double{}, real);
  });
}

// A stored real type, with the narrowest that holds it.
template <class Choose>
auto for_stored(ScalarType stored, const Choose& choose) {
  if (stored == ScalarType::f16) return choose(Float16{}, float{});
  if (stored == ScalarType::bf16) return choose(BFloat16{}, float{});
  return for_real(stored, [&](auto real) { return choose(real, real); });
}

template <class Stored, class T>
Loops::Reduce reduce_of(dsl::Reducer reducer, [[maybe_unused]] bool is_weighted) {
  if (reducer == dsl::Reducer::min) return reduce<Combiner::min, Stored, T>;
  if (reducer == dsl::Reducer::max) return reduce<Combiner::max, Stored, T>;
  if (reducer == dsl::Reducer::prod) return product_of<Stored, T>();
  if constexpr (!std::is_integral_v<T>) {
    if (reducer == dsl::Reducer::logsumexp) return log_sum_exp<Stored, T>();
    if (is_weighted) return reduce<Combiner::weighted_sum, Stored, T>;
  }
  if constexpr (std::is_same_v<T, int64_t>) {
    return int64_sum();
  } else {
    return reduce<Combiner::sum, Stored, T>;
  }
}

}  // namespace

extern const Loops loops;
constinit const Loops loops{
    .name = SPARTILE_NAME(SPARTILE_VECTORS),
    .map =
        [](dsl::Function function, ScalarType tile_type) {
          return for_tile_type(tile_type, [&]<class T>(T) { return map_of<T>(function); });
        },
    .convert =
        [](ScalarType from, ScalarType to) {
          if (from == ScalarType::f32 || from == ScalarType::f64)
            return for_real(from, []<class T>(T) { return conversion<T, int64_t>(); });
          return for_tile_type(to, [&]<class T>(T) {
            return from == ScalarType::i32 ? conversion<int32_t, T>() : conversion<int64_t, T>();
          });
        },
    .hypot =
        [](ScalarType tile_type) {
          return for_real(tile_type, []<class T>(T) { return hypot_of<T>(); });
        },
    .fill =
        [](ScalarType tile_type) {
          return for_tile_type(tile_type, []<class T>(T) { return &fill<T>; });
        },
    .broadcast =
        [](ScalarType tile_type) {
          return for_tile_type(tile_type, []<class T>(T) { return &broadcast<T>; });
        },
    .take =
        [](ScalarType tile_type) {
          return for_tile_type(tile_type, []<class T>(T) { return &take<T>; });
        },
    .gather =
        [](ScalarType stored, ScalarType tile_type) {
          return for_pair(stored, tile_type, []<class S, class T>(S, T) { return &gather<S, T>; });
        },
    .scatter =
        [](ScalarType stored, ScalarType tile_type) {
          return for_pair(stored, tile_type, []<class S, class T>(S, T) { return &scatter<S, T>; });
        },
    .reduce =
        [](dsl::Reducer reducer, bool is_weighted, ScalarType stored) {
          if (stored == ScalarType::i32) return reduce_of<int32_t, int32_t>(reducer, false);
          if (stored == ScalarType::i64) return reduce_of<int64_t, int64_t>(reducer, false);
          return for_stored(stored, [&]<class S, class T>(S, T) {
            return reduce_of<S, T>(reducer, is_weighted);
          });
        },
    .dot =
        [](ScalarType stored) {
          return for_stored(stored, []<class S, class T>(S, T) { return &dot<S, T>; });
        },
    .multiply =
        [](ScalarType tile_type) {
          return for_real(tile_type, []<class T>(T) { return &multiply<T>; });
        },
    .gather_dots =
        [](ScalarType tile_type) {
          return for_real(tile_type, []<class T>(T) { return &gather_dots<T>; });
        },
    .stage =
        [](ScalarType tile_type) {
          return for_real(tile_type, []<class T>(T) { return &stage<T>; });
        },
    .copy_lines =
        [](ScalarType tile_type, bool to_batch) {
          return for_real(tile_type, [=]<class T>(T) {
            return to_batch ? &copy_lines<T, true> : &copy_lines<T, false>;
          });
        },
    .linearize = linearize,
    .is_contiguous = is_contiguous<int64_t>,
    .delinearize = delinearize,
    .iota = iota,
    .segment_ids = segment_ids};

}  // namespace spartile::cpu::SPARTILE_VECTORS
