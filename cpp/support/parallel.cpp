#include "support/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <vector>
#include "support/platform.hpp"

namespace boxeval {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(40);
constexpr std::int64_t before_every_task = -1;

struct Cancelled : std::exception {};

struct Job {
    std::atomic<std::size_t> next_task{0};
    std::atomic<std::int64_t> failed_task{std::numeric_limits<std::int64_t>::max()};
    std::exception_ptr failure;
    std::mutex mutex;
    std::condition_variable helper_finished;
    std::size_t finished_helpers = 0;

    void fail(std::int64_t task) {
        const std::scoped_lock lock(mutex);
        if (task >= failed_task) return;
        failed_task = task;
        failure = std::current_exception();
    }
};

struct ThreadState {
    Job* job = nullptr;
    std::int64_t task = 0;
    bool is_helper = false;
    int limit = 0;
    std::chrono::steady_clock::time_point last_poll;
};

constinit thread_local ThreadState state;  // NOLINT(bugprone-throwing-static-initialization)
void (*interrupt_poll)() = nullptr;

void work(Job& job, std::size_t tasks, int worker,
          const std::function<void(std::size_t, int)>& body) {
    state.job = &job;
    try {
        for (std::size_t task = job.next_task++; task < tasks; task = job.next_task++) {
            state.task = static_cast<std::int64_t>(task);
            checkpoint();
            body(task, worker);
        }
    } catch (...) {  // `Cancelled` comes from a later task, so it never hides the failure.
        job.fail(state.task);
    }
    state.job = nullptr;
}

void wait_for_helpers(Job& job, std::size_t helpers) {
    while (true) {
        {
            std::unique_lock lock(job.mutex);
            const auto all_finished = [&] { return job.finished_helpers == helpers; };
            if (job.helper_finished.wait_for(lock, poll_interval, all_finished)) return;
        }
        try {
            checkpoint();
        } catch (...) {
            job.fail(before_every_task);
        }
    }
}

}  // namespace

int limit_threads(int threads) { return std::exchange(state.limit, threads); }

int available_threads() { return state.limit > 0 ? state.limit : platform::allowed_cpus(); }

void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

void checkpoint() {
    if (state.job != nullptr && state.job->failed_task < state.task) throw Cancelled{};
    if (state.is_helper || interrupt_poll == nullptr) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - state.last_poll < poll_interval) return;
    state.last_poll = now;
    try {
        interrupt_poll();
    } catch (...) {
        state.task = before_every_task;
        throw;
    }
}

int worker_count(std::size_t tasks, int threads) {
    if (tasks <= 1) return 1;
    return static_cast<int>(
        std::min<std::size_t>(tasks, threads > 0 ? threads : available_threads()));
}

void parallel_for(std::size_t tasks, int threads,
                  const std::function<void(std::size_t, int)>& body) {
    const int workers = state.job != nullptr ? 1 : worker_count(tasks, threads);
    if (workers == 1) {
        for (std::size_t task = 0; task < tasks; ++task) {
            if (task > 0) checkpoint();
            body(task, 0);
        }
        return;
    }

    Job job;
    std::vector<std::thread> helpers;
    helpers.reserve(workers - 1);
    for (int worker = 1; worker < workers; ++worker) {
        try {
            helpers.emplace_back([&, worker] {
                state.is_helper = true;
                work(job, tasks, worker, body);
                const std::scoped_lock lock(job.mutex);
                ++job.finished_helpers;
                job.helper_finished.notify_one();
            });
        } catch (const std::system_error&) {
            break;  // No more threads are allowed; those already started do the work.
        }
    }
    work(job, tasks, 0, body);
    wait_for_helpers(job, helpers.size());
    for (std::thread& helper : helpers) helper.join();
    if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace boxeval
