#include "support/dispatch.hpp"

#include "kernels/kernels.hpp"
#include "support/errors.hpp"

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
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
            supported.push_back(avx512::make_kernels());
        }
        supported.push_back(avx2::make_kernels());
    }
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
