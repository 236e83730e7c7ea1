#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace spartile {

/// How many cores the calling thread may run on.
inline unsigned usable_cores() {
  cpu_set_t cores;
  // The call fails on a machine with more cores than the set holds.
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::thread::hardware_concurrency();
  return CPU_COUNT(&cores);
}

/// Calls `work(0)` to `work(count - 1)` on `threads` threads, this one among them, or on one for
/// each core if that is 0. After a failure no more work starts, and the failure is passed on.
/// No thread outlives the call, so it suits work of milliseconds or more.
template <class Work>
void in_parallel(std::size_t count, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (std::size_t number = next++; number < count; number = next++) work(number);
    } catch (...) {
      next = count;
      throw;
    }
  };
  if (threads == 0) threads = usable_cores();
  // Where no thread can be had, the default policy leaves the work to this one.
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(count, threads)) helpers.push_back(std::async(take_turns));
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace spartile
