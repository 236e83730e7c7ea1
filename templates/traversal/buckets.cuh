// Only nodes whose keys are below a bound send. The rest wait in a far pile until those have
// settled, which spares them sending values that are about to be beaten.
//
// Nothing is known of the weights, so a bucket's width follows from how much is sent
// again. Every thread keeps a copy of this and feeds it the same tallies, so that all agree.
#pragma once

namespace spartile {

template <class Keys>
class Buckets {
  using Key = typename Keys::Key;

 public:
  // Without buckets, the first holds everything.
  __device__ explicit Buckets(bool in_use) : bound_(in_use ? 0 : Keys::idle()), width_(in_use) {}

  __device__ Key bound() const { return bound_; }
  __device__ unsigned rounds() const { return rounds_; }

  // A bucket that repeats itself is narrowed at once, since it might hold the rest of the graph.
  __device__ void note_round(unsigned senders, unsigned entrants, unsigned waiting) {
    ++rounds_;
    sent_ += senders;
    entered_ += entrants;
    if (senders == 0 || width_ == 0 || rounds_ % patience != 0 || !may_narrow(waiting)) return;
    width_ -= width_ / 2;
    bound_ = from_ + min(width_, bound_ - from_);
  }

  // `nearest` is the best key that waited when the present bucket was opened.
  __device__ void open_next(Key nearest, unsigned waiting) {
    from_ = bound_;
    if (entered_ == 0) {
      // The step from the first values to the next is all that says what a weight looks like.
      if (filled_ == 1) width_ = max(width_, min(nearest - bound_, Keys::widest_guess));
      from_ = nearest;
    } else {
      ++filled_;
      if (should_widen(waiting)) width_ = 2 * min(width_, Keys::sign / 2);
    }
    bound_ = from_ + min(width_, Keys::idle() - from_);
    rounds_ = 0;
    sent_ = entered_ = 0;
  }

 private:
  static constexpr unsigned patience = 4;  // Rounds between two narrowings.
  // By then, opening a bucket costs next to nothing beside its rounds.
  static constexpr unsigned rounds_enough = 32;

  // Wide buckets take fewer rounds in all, and narrow ones repeat less. But the pile, which each
  // bucket sorts again, must not dwarf what it gives up.
  __device__ bool should_widen(unsigned waiting) const {
    return waiting > entered_ || (sent_ < 1.5f * entered_ && rounds_ < rounds_enough);
  }
  __device__ bool may_narrow(unsigned waiting) const {
    return waiting <= entered_ && sent_ > 2.5f * entered_;
  }

  Key from_ = 0;
  Key bound_;
  Key width_;
  unsigned filled_ = 0;  // Buckets that were not empty.
  unsigned rounds_ = 0;
  float sent_ = 0;
  float entered_ = 0;
};

}  // namespace spartile
