#include "regions/anchors.hpp"

#include "support/parallel.hpp"
#include "support/staging.hpp"

namespace boxeval {
namespace {

void project(const Lanes& boxes, bool at_foot, const Homography h, double* __restrict x,
             double* __restrict y) {
    const double* upper = at_foot ? boxes.y_max : boxes.y_min;
    for (std::size_t i = 0; i < boxes.size; ++i) {
        const double u = (boxes.x_min[i] + boxes.x_max[i]) / 2, v = (upper[i] + boxes.y_max[i]) / 2;
        const double weight = h[6] * u + h[7] * v + h[8];
        const double scale = 1 / (weight > 0 ? weight : std::numeric_limits<double>::quiet_NaN());
        x[i] = (h[0] * u + h[1] * v + h[2]) * scale;
        y[i] = (h[3] * u + h[4] * v + h[5]) * scale;
    }
}

// Prefetches a later batch while this one is processed. It must be inlined, or GCC removes the call
// as having no effect.
[[gnu::always_inline]] inline void prefetch(const Anchors& anchors, std::size_t row) {
    if (row + GrownPolygon::batch > anchors.size) return;
    const std::size_t box_bytes =
        4 * (anchors.boxes.values.single ? sizeof(float) : sizeof(double));
    const char* first = static_cast<const char*>(anchors.boxes.values.data) + row * box_bytes;
    for (std::size_t byte = 0; byte < GrownPolygon::batch * box_bytes; byte += 64)
        __builtin_prefetch(first + byte);
}

// Calls use(first row, x, y, count) for batches of projected points.
template <class Use>
void for_each_batch(const Anchors& anchors, Use use) {
    const Row* choice = anchors.homography_of;
    Chunks{anchors.size}.for_each(anchors.threads, [&](auto, std::size_t begin, std::size_t end) {
        Stage stage;
        double x[GrownPolygon::batch], y[GrownPolygon::batch];
        for (std::size_t row = begin; row < end; row += GrownPolygon::batch) {
            const std::size_t count = std::min(GrownPolygon::batch, end - row);
            const Lanes& boxes = stage.load(anchors.boxes, {nullptr, row, count});
            prefetch(anchors, row + 4 * GrownPolygon::batch);
            for (std::size_t from = 0, to = 0; from < count; from = to) {
                const Row chosen = choice ? choice[row + from] : 0;
                to = choice ? from + 1 : count;
                while (to < count && choice[row + to] == chosen) ++to;
                const std::size_t index =
                    std::min<std::size_t>(chosen, anchors.homographies.size() - 1);
                project(slice(boxes, from, to), anchors.at_foot, anchors.homographies[index],
                        x + from, y + from);
            }
            use(row, x, y, count);
        }
    });
}

}  // namespace

void project_anchors(const Anchors& anchors, Point* points) {
    for_each_batch(anchors, [=](std::size_t row, double* x, double* y, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) points[row + i] = {x[i], y[i]};
    });
}

void find_anchors_inside(const Anchors& anchors, const GrownPolygon& polygon, bool* inside) {
    for_each_batch(anchors, [&](std::size_t row, double* x, double* y, std::size_t count) {
        polygon.contains(x, y, count, inside + row);
    });
}

}  // namespace boxeval
