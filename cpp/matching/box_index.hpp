// Finds which boxes of a large frame may overlap, without looking at every pair.
//
// The columns are split by position into tiles of 256. A tile cuts each axis into bins and keeps
// two bit sets per bin: the boxes that start in or before it, and those that end in or after it.
// The AND of four such sets is a query's candidates.
#pragma once

#include <array>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace boxeval {

class BoxIndex {
  public:
    // Finds every pair whose weight can reach `floor`, and some that cannot. Returns the number of
    // pairs, and stops early once it exceeds `limit`.
    std::size_t search(const Lanes& rows, const Lanes& columns, double floor, std::size_t limit);

    // Lists the pairs found, by ascending row. Both arrays need `lane_padding` extra elements.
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
