// Builds the table of kernels for one instruction set.
#include "kernels/simd.hpp"

#define BOXEVAL_QUOTE(text) #text
#define BOXEVAL_NAME(text) BOXEVAL_QUOTE(text)

namespace boxeval::BOXEVAL_ISA {

Kernels make_kernels() {
    Kernels table{};
    table.name = BOXEVAL_NAME(BOXEVAL_ISA);
    table.width = width;
    add_scans(table);
    add_overlaps(table);
    add_searches(table);
    return table;
}

}  // namespace boxeval::BOXEVAL_ISA
