// Projects each box's anchor point onto the ground, and tests whether it is in a region.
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
    const Row* homography_of;  // One index per box; null if all boxes use the first homography.
    int threads;
};

// A point beyond the horizon becomes NaN.
void project_anchors(const Anchors& anchors, Point* points);

void find_anchors_inside(const Anchors& anchors, const GrownPolygon& polygon, bool* inside);

}  // namespace boxeval
