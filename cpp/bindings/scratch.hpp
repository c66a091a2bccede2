// Per-thread scratch space for small calls.
#pragma once

#include <cstddef>

namespace boxeval {

// Runs work(scratch). A small call reuses its thread's scratch space, because allocating would cost
// more than the call. A large call gets its own, so that its memory is freed afterwards. A nested
// call, which a signal handler can make, also gets its own.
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
