// Parallel loops that can be interrupted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace boxeval {

// Returns the number of CPUs that this process may run on, or the limit if one is set.
int available_threads();

// Sets what `threads` = 0 means for calls from this thread, and returns the earlier limit. 0 is no
// limit.
int limit_threads(int threads);

// `poll` runs on calling threads every few hundredths of a second, and throws to end the call.
void set_interrupt_poll(void (*poll)());

// Throws if the call was interrupted or an earlier task failed. Long loops call it now and then.
void checkpoint();

// Returns how many workers `parallel_for` uses. `threads` = 0 means all available CPUs.
int worker_count(std::size_t tasks, int threads);

// Runs body(task, worker) for each task, starting them in ascending order. Threads live for one
// call only, because a pool would not survive `fork`. If several tasks fail, the exception of the
// lowest task is thrown.
void parallel_for(std::size_t tasks, int threads,
                  const std::function<void(std::size_t task, int worker)>& body);

// Splits [0, count) into chunks whose bounds do not depend on the number of threads.
struct Chunks {
    std::size_t count;
    std::size_t length = std::size_t{1} << 17;

    std::size_t size() const { return (count + length - 1) / length; }
    std::size_t begin(std::size_t chunk) const { return chunk * length; }
    std::size_t end(std::size_t chunk) const { return std::min(count, (chunk + 1) * length); }

    // Runs body(chunk, begin, end) for each chunk.
    template <class Body>
    void for_each(int threads, Body&& body) const {
        if (size() == 1) return body(std::size_t{0}, std::size_t{0}, count);
        parallel_for(size(), threads,
                     [&](std::size_t chunk, int) { body(chunk, begin(chunk), end(chunk)); });
    }
};

}  // namespace boxeval
