// The vector kernels' interface. It holds plain data only: an inline function here would be
// compiled for each instruction set, and the linker could hand the AVX-512 copy to every caller.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boxeval {

using Row = std::int32_t;

// Kernels read and write whole vectors, so their scratch arrays are this much longer than needed.
constexpr std::size_t lane_padding = 8;

// Beyond this an area could overflow.
constexpr double largest_coordinate = 1e150;
// A coordinate above this is assumed to be in pixels rather than a fraction of the image.
constexpr double pixel_like_coordinate = 8;

enum class BoxFormat { xyxy, xywh, cxcywh };
enum class Metric { iou, giou, diou, ciou, ioa };

// A column of float64 or float32, or none.
struct Reals {
    const void* data = nullptr;
    bool single = false;
};

// Boxes as the user holds them: four numbers per row.
struct Coordinates {
    Reals values;
    BoxFormat format = BoxFormat::xyxy;
    bool whole_pixels = false;  // VOC: a box covers its last pixel too.
};

// Boxes as the kernels read them: one array per field. The fields after `area` may be null.
struct Lanes {
    double* x_min;
    double* y_min;
    double* x_max;
    double* y_max;
    double* area;
    double* score;
    std::int64_t* label;
    std::int64_t* crowd;  // All bits set for a crowd, which is measured by `ioa`.
    std::size_t size;
};

// Selects `count` rows: those in `listed`, or consecutive rows from `first` if `listed` is null.
struct Rows {
    const Row* listed;
    std::size_t first;
    std::size_t count;
};

struct BoxStatistics {
    bool valid = true;
    bool has_zero_area = false;
    bool may_have_padding = false;  // A box lies wholly above and to the left of the origin.
    double extent = 0;
    std::size_t pixel_like = 0;  // Boxes that reach `pixel_like_coordinate`.
    std::uint64_t checksum = 0;  // The sum of all corners' bits.
};

// Overlapping pairs by row: those of row r are at [starts[r], starts[r + 1]).
struct EdgeArrays {
    std::uint32_t* starts;
    Row* columns;
    double* weights;
};

// Consecutive frames that were staged together. Offsets count from `*annotation_starts` and
// `*prediction_starts`.
struct FrameRun {
    Lanes annotations;
    Lanes predictions;
    const Row* annotation_starts;
    const Row* prediction_starts;
    std::size_t frames;
};

constexpr std::size_t search_block = 64;

// The columns' state during one search for a shortest augmenting path.
struct PathSearch {
    std::size_t columns;
    double sign;
    const double* open_dual;  // -infinity for closed columns and for padding.
    const double* priority;   // Breaks ties in distance: the highest wins.
    double* distance;
    double* block_minima;  // One vector for each `search_block` columns.
};

struct NearestColumn {
    double distance;
    double priority;
};

// IoUs are added in fixed point, so that the sum does not depend on the order of its terms.
constexpr int iou_fraction_bits = 60;

// The sum is (high * 2^32 + low) / 2^iou_fraction_bits.
struct IouSum {
    std::uint64_t high = 0, low = 0;
};

struct Kernels {
    const char* name;
    std::size_t width;

    void (*stage_boxes)(const Coordinates&, const Rows&, const Lanes& staged);
    void (*stage_scores)(const Reals&, const Rows&, double* staged);
    void (*box_statistics)(const Lanes&, BoxStatistics&);
    bool (*all_within)(const Reals&, std::size_t begin, std::size_t end, double low, double high);
    void (*widen_range)(const std::int64_t*, std::size_t count, std::int64_t& low,
                        std::int64_t& high);
    // Sums the IoUs that are at least `min_iou`, and returns how many there were.
    std::size_t (*add_ious)(const double* ious, std::size_t count, double min_iou, IouSum&);
    // Writes each row in [begin, end) that differs from the one before; `second` may be null.
    std::size_t (*find_changes)(const std::int64_t* first, const std::int64_t* second,
                                std::size_t begin, std::size_t end, Row* changes);

    // For `ciou`, `score` holds each box's angle.
    void (*overlap_matrix)(const Lanes& rows, const Lanes& columns, Metric, double undefined,
                           double* matrix);
    // Appends the same-label pairs whose weight is at least `floor`, starting at `starts[0]`.
    void (*overlap_edges)(const Lanes& rows, const Lanes& columns, double floor, const EdgeArrays&);
    // The weight of each listed pair, or 0 where labels differ. The lists are padded with zeros.
    void (*weigh_pairs)(const Lanes& rows, const Lanes& columns, const Row* row, const Row* column,
                        std::size_t count, double* weights);
    // Writes each annotation's best prediction, by IoU or by score, and their IoU. The first wins a
    // tie. If no prediction reaches `floor`, it writes the number of predictions and 0.
    void (*best_predictions)(const FrameRun&, double floor, bool by_score, std::int64_t* prediction,
                             double* iou);
    // Writes each row's heaviest edge (the first on a tie), or the row's start if it has no edges.
    void (*heaviest_edges)(const std::uint32_t* starts, const double* weights, std::size_t rows,
                           std::uint32_t* heaviest);
    // Writes each box's rank within its label, by descending score and then by position.
    void (*count_ranks)(const double* score, const std::int64_t* label, std::size_t count,
                        std::int64_t* rank);

    // Returns a NaN distance if a search's first row holds a NaN or an infinitely good cost.
    NearestColumn (*relax_row)(const PathSearch&, const double* costs, double reached,
                               double row_dual, bool first);
};

// Returns the fastest kernels that this CPU supports, unless `select_kernels` chose others.
const Kernels& kernels();

}  // namespace boxeval
