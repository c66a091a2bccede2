#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace boxeval {

struct Point {
    double x, y;
};

// The points inside a simple polygon or within a margin of it.
class GrownPolygon {
  public:
    // A grid sized for this many `queries` answers for all points but those near the outline.
    GrownPolygon(std::span<const Point> vertices, double margin, std::size_t queries);

    static constexpr std::size_t batch = 64;

    // At most `batch` points. NaN is outside.
    void contains(const double* x, const double* y, std::size_t count, bool* inside) const;

  private:
    enum Cell : std::uint8_t { outside, within, undecided };

    // From a point in this row of the grid to the polygon, negative inside it. Well beyond reach,
    // only its sign is exact.
    double signed_distance(Point point, int row) const;

    std::vector<Point> vertices_;  // The first comes again at the end.
    std::vector<std::vector<std::uint32_t>> edges_near_row_;
    double reach_;
    Point corner_{}, cells_per_unit_{};
    int side_;
    std::vector<Cell> cells_;
};

}  // namespace boxeval
