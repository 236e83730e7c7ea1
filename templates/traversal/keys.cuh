// Values as unsigned keys in which less is better, so that one integer atomic serves `min` and
// `max` of any type. NaN is the best of all, since both pass it on. The cpu device includes this
// file too.
#pragma once

namespace spartile {

template <int Bytes>
struct UnsignedOf {
  using Type = unsigned;
};

template <>
struct UnsignedOf<8> {
  using Type = unsigned long long;
};

template <class Value, bool IsMin>
struct Keys {
  using Key = typename UnsignedOf<sizeof(Value)>::Type;
  static constexpr bool is_real = Value(0.5) != 0;
  static constexpr Key sign = Key(1) << (8 * sizeof(Key) - 1);

  static constexpr Key of(Value value) {
    const Key bits = __builtin_bit_cast(Key, value);
    const Key ordered = is_real && (bits & sign) ? ~bits : bits ^ sign;
    return value != value ? 0 : IsMin ? ordered : ~ordered;
  }

  static constexpr Value value(Key key) {
    const Key ordered = IsMin ? key : ~key;
    return __builtin_bit_cast(Value, is_real && !(ordered & sign) ? ~ordered : ordered ^ sign);
  }

  // The key of infinity. A node with this key or a worse one sends nothing.
  static constexpr Key idle() {
    if (!is_real) return IsMin ? ~Key(0) : ~Key(1);
    return ~Key(0) << (sizeof(Key) == 8 ? 52 : 23);
  }

  // The most that a first guess at a bucket's width may be: for reals, a sixteenth of a binade.
  static constexpr Key widest_guess = !is_real ? sign : Key(1) << (sizeof(Key) == 8 ? 48 : 19);
};

// A key that is its own value; see links.cuh.
struct Link {
  unsigned sender;
  unsigned hops;
};

template <>
struct Keys<Link, true> {
  using Key = unsigned long long;
  static constexpr bool is_real = false;
  static constexpr Key sign = Key(1) << 63;
  static constexpr Key widest_guess = sign;

  static constexpr Key of(Link link) { return Key{link.hops} << 32 | link.sender; }
  static constexpr Link value(Key key) { return {unsigned(key), unsigned(key >> 32)}; }
  static constexpr Key idle() { return ~Key(0); }
};

}  // namespace spartile
