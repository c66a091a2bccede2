#include "support/dispatch.hpp"

#include "kernels/kernels.hpp"
#include "support/errors.hpp"
#include "support/platform.hpp"

namespace boxeval {

namespace baseline {
Kernels make_kernels();
}
namespace avx2 {
Kernels make_kernels();
}
namespace avx512 {
Kernels make_kernels();
}

namespace {

std::vector<Kernels> supported_kernels() {
    std::vector<Kernels> supported;
#ifdef BOXEVAL_X86
    const platform::Vectors widest = platform::widest_vectors();
    if (widest >= platform::Vectors::avx512) supported.push_back(avx512::make_kernels());
    if (widest >= platform::Vectors::avx2) supported.push_back(avx2::make_kernels());
#endif
    supported.push_back(baseline::make_kernels());
    return supported;
}

Kernels selected = supported_kernels().front();  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

const Kernels& kernels() { return selected; }

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const Kernels& table : supported_kernels()) names.emplace_back(table.name);
    return names;
}

void select_kernels(const std::string& name) {
    std::string choices;
    for (const Kernels& table : supported_kernels()) {
        if (name == table.name) {
            selected = table;
            return;
        }
        choices += std::string(choices.empty() ? "" : ", ") + table.name;
    }
    throw InputError("BOXEVAL_ISA: got '" + name +
                     "', expected one that this CPU runs: " + choices);
}

}  // namespace boxeval
