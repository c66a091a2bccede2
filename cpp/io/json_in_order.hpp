// Produces results in parallel and consumes them in order.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "support/parallel.hpp"

namespace boxeval::json {

// Runs produce(task, worker, slot) in parallel, and consume(task, slot) one at a time in task
// order until it returns false. Slots are made as needed, and reused. Whichever worker
// finds the next slot ready consumes it, so none waits for its turn.
template <class Slot, class Produce, class Consume>
void in_order(std::size_t tasks, int workers, Produce&& produce, Consume&& consume) {
    // Large enough for the other workers to continue while the operating system pauses one.
    const std::size_t window = 64 + 2 * workers;
    std::vector<std::unique_ptr<Slot>> ready(window), spare;
    std::mutex mutex;
    std::condition_variable advanced;
    std::size_t consumed = 0;
    bool consuming = false, stopped = false;

    parallel_for(tasks, workers, [&](std::size_t task, int worker) {
        std::unique_lock lock(mutex);
        const auto may_start = [&] { return stopped || task < consumed + window; };
        // A failed task never frees its slot, so the wait calls `checkpoint` to detect failures.
        while (!advanced.wait_for(lock, std::chrono::milliseconds(5), may_start)) {
            lock.unlock();
            checkpoint();
            lock.lock();
        }
        if (stopped) return;
        if (spare.empty()) spare.push_back(std::make_unique<Slot>());
        std::unique_ptr<Slot> slot = std::move(spare.back());
        spare.pop_back();
        lock.unlock();
        produce(task, worker, *slot);
        lock.lock();
        ready[task % window] = std::move(slot);
        if (consuming) return;
        consuming = true;
        while (!stopped && ready[consumed % window]) {
            lock.unlock();
            const bool wants_more = consume(consumed, *ready[consumed % window]);
            lock.lock();
            stopped = !wants_more;
            spare.push_back(std::move(ready[consumed++ % window]));
            advanced.notify_all();
        }
        consuming = false;
    });
}

}  // namespace boxeval::json
