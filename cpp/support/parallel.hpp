#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace boxeval {

// The CPUs that this process may run on.
int available_threads();

// `poll` runs on calling threads every few hundredths of a second, and throws to end the call.
void set_interrupt_poll(void (*poll)());

// Throws if the call was interrupted or an earlier task failed. Long loops call it now and then.
void checkpoint();

// How many workers `parallel_for` uses. `threads` of 0 means all that are available.
int worker_count(std::size_t tasks, int threads);

// Runs body(task, worker) for each task, handed out in rising order. Threads live for one call
// only, because a pool would not survive `fork`. Of several failures, the lowest task's is thrown.
void parallel_for(std::size_t tasks, int threads,
                  const std::function<void(std::size_t task, int worker)>& body);

// Cuts [0, count) into pieces whose bounds do not depend on the number of threads.
struct Pieces {
    std::size_t count;
    std::size_t length = std::size_t{1} << 17;

    std::size_t size() const { return (count + length - 1) / length; }
    std::size_t begin(std::size_t piece) const { return piece * length; }
    std::size_t end(std::size_t piece) const { return std::min(count, (piece + 1) * length); }

    // Runs body(piece, begin, end) for each piece.
    template <class Body>
    void for_each(int threads, Body&& body) const {
        if (size() == 1) return body(std::size_t{0}, std::size_t{0}, count);
        parallel_for(size(), threads,
                     [&](std::size_t piece, int) { body(piece, begin(piece), end(piece)); });
    }
};

}  // namespace boxeval
