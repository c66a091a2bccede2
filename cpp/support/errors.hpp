// The exception for invalid user input.
#pragma once

#include <stdexcept>

namespace boxeval {

// Reaches Python as `boxeval.InputError`.
struct InputError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

}  // namespace boxeval
