#pragma once

#include <cstddef>

namespace boxeval {

// Runs work(scratch). A small call reuses its thread's scratch space, because allocating would cost
// more than the call; a large one gets its own, so that no large block lingers. `work` gets a fresh
// one too when it is re-entered, which a signal handler can do.
template <class Scratch, class Work>
auto with_scratch(bool is_small, Work&& work) {
    struct Kept {
        Scratch scratch;
        bool in_use = false;
    };
    static thread_local Kept per_thread;
    Kept& kept = per_thread;
    if (!is_small || kept.in_use) {
        Scratch fresh;
        return work(fresh);
    }
    kept.in_use = true;
    auto result = [&] {
        try {
            return work(kept.scratch);
        } catch (...) {
            kept = {};
            throw;
        }
    }();
    kept.in_use = false;
    return result;
}

}  // namespace boxeval
