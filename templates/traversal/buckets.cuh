// Only nodes whose keys are below a bound send. The rest wait in a far pile until those have
// settled, which spares them sending values that are about to be beaten.
//
// Nothing is known of the weights, so a bucket's width follows from how the last one went. Every
// thread keeps a copy of this and feeds it the same tallies, so that all agree without a word.
#pragma once

namespace spartile {

template <class Keys>
class Buckets {
  using Key = typename Keys::Key;

 public:
  // Without buckets, the first holds everything.
  __device__ explicit Buckets(bool in_use) : bound_(in_use ? 0 : Keys::idle()) {}

  __device__ Key bound() const { return bound_; }
  __device__ unsigned rounds() const { return rounds_; }

  __device__ void note_round(unsigned senders, unsigned entrants) {
    ++rounds_;
    sent_ = min(sent_ + senders, most_counted);
    entered_ += entrants;
  }

  // `nearest` is the best key that waited when the present bucket was opened.
  __device__ void open_next(Key nearest, unsigned waiting) {
    Key from = bound_;
    if (entered_ == 0) {
      // The step from the first values to the next is all that says what a weight looks like.
      if (filled_ == 1) width_ = max(width_, min(nearest - bound_, Keys::widest_guess));
      from = nearest;
    } else {
      ++filled_;
      adapt(waiting);
    }
    bound_ = from + min(width_, Keys::idle() - from);
    rounds_ = sent_ = entered_ = 0;
  }

 private:
  static constexpr unsigned most_counted = 0x7fffffff;
  // By then, opening a bucket costs next to nothing beside its rounds.
  static constexpr unsigned rounds_enough = 32;

  // Wide buckets take fewer rounds in all, and narrow ones repeat less. Above all the pile, which
  // each bucket sorts again, must not dwarf what it gives up.
  __device__ void adapt(unsigned waiting) {
    const float repeats = float(sent_) / float(entered_);
    if (waiting > entered_ || (repeats < 1.5f && rounds_ < rounds_enough)) {
      width_ = 2 * min(width_, Keys::sign / 2);
    } else if (repeats > 3) {
      width_ -= width_ / 2;
    }
  }

  Key bound_;
  Key width_ = 1;
  unsigned filled_ = 0;  // Buckets that were not empty.
  unsigned rounds_ = 0;
  unsigned sent_ = 0;
  unsigned entered_ = 0;
};

}  // namespace spartile
