#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "core/parallel.hpp"

namespace boxeval::json {

// Runs produce(task, worker, slot) in parallel, and consume(task, slot) one at a time in task
// order until it returns false. Only a few slots exist, and they are reused. Whichever worker
// finds the next slot ready consumes it, so none waits for its turn.
template <class Slot, class Produce, class Consume>
void in_order(std::size_t tasks, int workers, Produce&& produce, Consume&& consume) {
    const std::size_t window = workers == 1 ? 1 : 4 * workers;
    std::vector<Slot> slots(window);
    std::vector<bool> ready(window);
    std::mutex mutex;
    std::condition_variable advanced;
    std::size_t consumed = 0;
    bool consuming = false, stopped = false;

    parallel_for(tasks, workers, [&](std::size_t task, int worker) {
        std::unique_lock lock(mutex);
        const auto may_start = [&] { return stopped || task < consumed + window; };
        // A task that failed never frees its slot, and only `checkpoint` knows of that.
        while (!advanced.wait_for(lock, std::chrono::milliseconds(5), may_start)) {
            lock.unlock();
            checkpoint();
            lock.lock();
        }
        if (stopped) return;
        lock.unlock();
        produce(task, worker, slots[task % window]);
        lock.lock();
        ready[task % window] = true;
        if (consuming) return;
        consuming = true;
        while (!stopped && ready[consumed % window]) {
            lock.unlock();
            const bool wants_more = consume(consumed, slots[consumed % window]);
            lock.lock();
            stopped = !wants_more;
            ready[consumed++ % window] = false;
            advanced.notify_all();
        }
        consuming = false;
    });
}

}  // namespace boxeval::json
