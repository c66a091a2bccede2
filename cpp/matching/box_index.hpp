// Finds which boxes of a large frame may overlap, without looking at every pair.
//
// The columns are split by position into tiles of 256. A tile cuts each axis into bins and keeps,
// for each bin, a bit set of the boxes that start by it and one of those that end from it on.
// Four such sets, ANDed, are a query's candidates.
#pragma once

#include <array>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace boxeval {

class BoxIndex {
  public:
    // Finds every pair whose weight can reach `floor`, and some more. It returns their number, and
    // gives up once that passes `limit`.
    std::size_t search(const Lanes& rows, const Lanes& columns, double floor, std::size_t limit);

    // Lists the pairs found, in rising order of row. Both arrays need `lane_padding` to spare.
    void list_pairs(Row* row, Row* column) const;

  private:
    static constexpr std::size_t tile_words = 4, tile_size = 64 * tile_words, bins = 64;
    using Bits = std::array<std::uint64_t, tile_words>;

    struct Bounds {
        double x_min, y_min, x_max, y_max;
    };
    struct Axis {
        double origin, scale;
        std::array<Bits, bins> started, unended;

        std::size_t bin(double position) const;
    };
    struct Tile {
        Axis x, y;
        std::array<Bits, bins> by_label;
    };
    struct Node {
        Bounds bounds;
        std::size_t first_tile;
        std::size_t right;  // 0 for a tile. The left child is the next node.
    };
    struct Hit {
        Bits bits;
        Row row, first_member;
    };

    void build(const Lanes& columns, std::size_t begin, std::size_t end);
    void fill_tile(const Lanes& columns, const Bounds& bounds, std::size_t begin, std::size_t end);
    void probe(std::size_t tile, const Bounds& query, const Lanes& rows, std::size_t row);
    void descend(std::size_t node, const Bounds& query, const Lanes& rows, std::size_t row);

    Buffer<Row> members_;
    Buffer<Node> nodes_;
    Buffer<Tile> tiles_;
    Buffer<Hit> hits_;
    std::size_t hit_count_ = 0, pair_count_ = 0;
};

}  // namespace boxeval
