// The process's threads for the cpu device.
#pragma once

#include <cstdint>

namespace spartile::cpu {

constexpr int most_threads = 1024;

/// What was set, or else OMP_NUM_THREADS, or else the cores that this thread may run on.
int thread_count();

/// 0 goes back to the default.
void set_thread_count(int count);

/// How many tasks to make of this much work. It is 1 for too little to be worth waking a thread,
/// and never depends on the number of threads.
std::int64_t tasks_for(double cycles);

void share_out(std::int64_t tasks, void (*call)(const void* work, std::int64_t task),
               const void* work);

/// Calls `work(0)` to `work(tasks - 1)`, on this thread and any that are free to help.
/// After a failure no more work starts, and the failure is passed on.
template <class Work>
void share_out(std::int64_t tasks, const Work& work) {
  const auto call = [](const void* erased, std::int64_t task) {
    (*static_cast<const Work*>(erased))(task);
  };
  share_out(tasks, call, &work);
}

/// Calls `work(first, end)` on runs that cover `count` things of about `cycles` each.
template <class Work>
void share_out_runs(std::int64_t count, double cycles, const Work& work) {
  const std::int64_t wanted = tasks_for(cycles * count);
  const std::int64_t size = (count + wanted - 1) / wanted;
  share_out(count == 0 ? 0 : (count + size - 1) / size, [&](std::int64_t task) {
    work(task * size, count < (task + 1) * size ? count : (task + 1) * size);
  });
}

}  // namespace spartile::cpu
