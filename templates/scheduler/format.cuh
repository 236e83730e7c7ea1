// What the scheduler keeps in memory. The host includes this file too.
#pragma once

namespace spartile {

// Work that a thread has found: a run of items, such as a row's entries.
struct alignas(16) Span {
  int owner;
  int begin;
  int length;
  int blocks;  // That it asks for, or 0 if it is small enough to stay with its finder.
};

// Two counts that one atomic reserves together, so that both rise in the same order.
struct alignas(8) Counts {
  unsigned low;
  unsigned high;
};

// For a queue that one launch fills and later ones serve. It starts as zeros.
struct QueueSeal {
  Counts open;
  Counts sealed;
  unsigned ticket;
};

}  // namespace spartile
