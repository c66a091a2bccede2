// Where boxes stand on the ground.
#pragma once

#include <array>

#include "kernels/kernels.hpp"
#include "regions/polygon.hpp"

namespace boxeval {

// Row-major, signed so that points on the ground's side of the horizon get a positive weight.
using Homography = std::array<double, 9>;

struct Anchors {
    Coordinates boxes;
    std::size_t size;
    bool at_foot;
    std::span<const Homography> homographies;
    const Row* homography_of;  // For each box; null if all take the first.
    int threads;
};

// A point across the horizon is NaN.
void project_anchors(const Anchors& anchors, Point* points);

void find_anchors_inside(const Anchors& anchors, const GrownPolygon& polygon, bool* inside);

}  // namespace boxeval
