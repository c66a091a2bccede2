#include "regions/polygon.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/parallel.hpp"

namespace boxeval {

GrownPolygon::GrownPolygon(std::span<const Point> vertices, double margin, std::size_t queries)
    : vertices_(vertices.begin(), vertices.end()),
      side_(std::clamp(int(std::sqrt(double(queries)) / 10), 3, 512)) {
    vertices_.push_back(vertices.front());
    const auto [left, right] = std::ranges::minmax(vertices, {}, &Point::x);
    const auto [top, bottom] = std::ranges::minmax(vertices, {}, &Point::y);
    // Rounding must not push a point that is on the outline off it.
    const double rounding = 1e-14 * (margin + std::max({-left.x, right.x, -top.y, bottom.y}));
    reach_ = margin + rounding;

    // The outermost ring of cells is beyond `reach_`, and also represents all points farther out.
    const double border = reach_ + rounding;
    const Point cell{(right.x - left.x + 2 * border) / (side_ - 2),
                     (bottom.y - top.y + 2 * border) / (side_ - 2)};
    corner_ = {left.x - border - cell.x, top.y - border - cell.y};
    cells_per_unit_ = {1 / cell.x, 1 / cell.y};
    cells_.assign(std::size_t(side_) * side_, outside);
    // No point of a cell is more than `radius` from its centre. So if the centre is more than
    // `radius` from the grown outline, the whole cell is on the same side.
    const double radius = 0.51 * std::hypot(cell.x, cell.y) + rounding;
    edges_near_row_.resize(side_);
    for (int row = 1; row < side_ - 1; ++row) {
        checkpoint();
        const double y = corner_.y + (row + 0.5) * cell.y, near = reach_ + 2 * radius;
        for (std::uint32_t edge = 0; edge < vertices.size(); ++edge) {
            const auto [low, high] = std::minmax(vertices_[edge].y, vertices_[edge + 1].y);
            if (low - near <= y && y <= high + near) edges_near_row_[row].push_back(edge);
        }
        for (int column = 1; column < side_ - 1; ++column) {
            const double beyond =
                signed_distance({corner_.x + (column + 0.5) * cell.x, y}, row) - reach_;
            if (beyond <= radius)
                cells_[row * side_ + column] = beyond < -radius ? within : undecided;
        }
    }
}

double GrownPolygon::signed_distance(Point point, int row) const {
    double nearest = std::numeric_limits<double>::infinity();
    bool inside = false;
    for (const std::uint32_t first : edges_near_row_[row]) {
        const Point from = vertices_[first], to = vertices_[first + 1];
        const Point edge{to.x - from.x, to.y - from.y}, arm{point.x - from.x, point.y - from.y};
        const double along =
            (arm.x * edge.x + arm.y * edge.y) / (edge.x * edge.x + edge.y * edge.y);
        const double share = std::min(std::max(along, 0.0), 1.0);
        const Point gap{arm.x - share * edge.x, arm.y - share * edge.y};
        nearest = std::min(nearest, gap.x * gap.x + gap.y * gap.y);
        const bool spans = (from.y > point.y) != (to.y > point.y);
        inside ^= spans & ((edge.x * arm.y > edge.y * arm.x) == (edge.y > 0));
    }
    return std::sqrt(nearest) * (1 - 2 * int(inside));
}

void GrownPolygon::contains(const double* x, const double* y, std::size_t count,
                            bool* inside) const {
    const double last = side_ - 1;
    const Point corner = corner_, scale = cells_per_unit_;
    const auto cell_of = [last](double coordinate) {
        const double from_zero = coordinate > 0 ? coordinate : 0;  // Also for NaN.
        return int(from_zero < last ? from_zero : last);
    };
    int cell[batch];
    for (std::size_t i = 0; i < count; ++i) {
        cell[i] =
            cell_of((y[i] - corner.y) * scale.y) * side_ + cell_of((x[i] - corner.x) * scale.x);
    }

    int near_outline[batch];
    std::size_t left = 0;
    const Cell* cells = cells_.data();
    for (std::size_t i = 0; i < count; ++i) {
        const Cell kind = cells[cell[i]];
        inside[i] = kind == within;
        near_outline[left] = int(i);
        left += kind == undecided;
    }
    for (const int i : std::span(near_outline, left))
        inside[i] = signed_distance({x[i], y[i]}, cell[i] / side_) <= reach_;
}

}  // namespace boxeval
