// Tests many points against a polygon with a margin.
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
    // Builds a grid sized for `queries` points. Only points near the outline need an exact test.
    GrownPolygon(std::span<const Point> vertices, double margin, std::size_t queries);

    static constexpr std::size_t batch = 64;

    // Tests at most `batch` points. A NaN point is outside.
    void contains(const double* x, const double* y, std::size_t count, bool* inside) const;

  private:
    enum Cell : std::uint8_t { outside, within, undecided };

    // Returns the distance from a point in this grid row to the polygon, negative inside it. Far
    // beyond `reach_`, only the sign is exact.
    double signed_distance(Point point, int row) const;

    std::vector<Point> vertices_;  // The first vertex is repeated at the end.
    std::vector<std::vector<std::uint32_t>> edges_near_row_;
    double reach_;
    Point corner_{}, cells_per_unit_{};
    int side_;
    std::vector<Cell> cells_;
};

}  // namespace boxeval
