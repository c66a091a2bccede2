// Chooses the kernels' instruction set at run time.
#pragma once

#include <string>
#include <vector>

namespace boxeval {

// Returns the instruction sets that this CPU supports, fastest first.
std::vector<std::string> instruction_sets();

// Makes `kernels()` use the named instruction set. It must not be called while the core is running.
void select_kernels(const std::string& name);

}  // namespace boxeval
