// Delta-stepping with a near and a far set. Only nodes whose keys are below a bound send. The rest
// wait in the far pile until those have settled, so that they do not send values that are about to
// be beaten.
//
// The weights are unknown, so a bucket's width (delta) adapts to how often its nodes send more than
// once. Every thread keeps a copy of this state and feeds it the same counts, so that all agree.
// The cpu device includes this file too.
#pragma once

namespace spartile {

template <class Keys>
class Buckets {
  using Key = typename Keys::Key;

 public:
  // Without buckets, the first holds everything.
  constexpr explicit Buckets(bool in_use) : bound_(in_use ? 0 : Keys::idle()), width_(in_use) {}

  constexpr Key bound() const { return bound_; }
  // The next bucket will hold everything.
  constexpr void abandon() { width_ = 0; }
  constexpr unsigned rounds() const { return rounds_; }

  // A bucket whose nodes send many times is narrowed at once, since it might hold the rest of the
  // graph. `added` nodes are new to the bucket, and `waiting` are in the far pile.
  constexpr void note_round(unsigned senders, unsigned added, unsigned waiting) {
    ++rounds_;
    sent_ += senders;
    entered_ += added;
    if (senders == 0 || width_ == 0 || rounds_ % narrowing_interval != 0 || !may_narrow(waiting))
      return;
    width_ -= width_ / 2;
    bound_ = from_ + least(width_, bound_ - from_);
  }

  // `nearest` is the best key that waited when the present bucket was opened.
  constexpr void open_next(Key nearest, unsigned waiting) {
    from_ = bound_;
    if (width_ == 0) {
      from_ = Keys::idle();
    } else if (entered_ == 0) {
      // The gap between the first values and the next is the only hint of a typical weight.
      if (filled_ == 1) width_ = greatest(width_, least(nearest - bound_, Keys::widest_guess));
      from_ = nearest;
    } else {
      ++filled_;
      if (should_widen(waiting)) width_ = 2 * least(width_, Keys::sign / 2);
    }
    bound_ = from_ + least(width_, Keys::idle() - from_);
    rounds_ = 0;
    sent_ = entered_ = 0;
  }

 private:
  static constexpr unsigned narrowing_interval = 4;
  // After this many rounds in a bucket, the cost of opening it is negligible.
  static constexpr unsigned amortising_rounds = 32;

  static constexpr Key least(Key a, Key b) { return a < b ? a : b; }
  static constexpr Key greatest(Key a, Key b) { return a < b ? b : a; }

  // Wide buckets take fewer rounds in all, and narrow ones repeat less work. But each bucket scans
  // the whole far pile, so it must take in a fair part of that.
  constexpr bool should_widen(unsigned waiting) const {
    return waiting > entered_ || (sent_ < 1.5F * entered_ && rounds_ < amortising_rounds);
  }
  constexpr bool may_narrow(unsigned waiting) const {
    return waiting <= entered_ && sent_ > 2.5F * entered_;
  }

  Key from_ = 0;
  Key bound_;
  Key width_;
  unsigned filled_ = 0;  // Buckets that were not empty.
  unsigned rounds_ = 0;
  float sent_ = 0;     // Times that a node of this bucket has sent.
  float entered_ = 0;  // Nodes that have entered it.
};

}  // namespace spartile
