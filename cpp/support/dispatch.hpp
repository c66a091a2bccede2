#pragma once

#include <string>
#include <vector>

namespace boxeval {

// The instruction sets that this CPU runs, best first.
std::vector<std::string> instruction_sets();

// Makes `kernels()` give that set's. It must not be called while the core is running.
void select_kernels(const std::string& name);

}  // namespace boxeval
