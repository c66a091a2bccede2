// Greedy matching as the COCO, LVIS and VOC protocols define it. Up to 64 settings of IoU threshold
// and size range are matched at once, a bit for each.
#pragma once

#include "matching/driver.hpp"
#include "matching/score_order.hpp"

namespace boxeval {

using Settings = std::uint64_t;

// The settings in which a prediction is a true and a false positive. In the rest it is neither.
struct MatchFlags {
    Settings tp, fp;
};

class GreedyRules {
  public:
    // Setting s has the threshold min_iou[s] and the size range [smallest[s], largest[s]].
    GreedyRules(std::span<const double> min_iou, std::span<const double> smallest,
                std::span<const double> largest, bool best_only);

    Settings reached_by(double iou) const;
    Settings sized_for(double area) const;

    std::size_t count;
    Settings all = 0;
    double floor = 1;
    bool best_only;  // VOC: a prediction may claim only its best annotation, taken or not.

  private:
    struct Interval {
        double low, high;
        Settings settings;
    };
    std::vector<Interval> thresholds_, ranges_;
};

// An annotation's part in the claims on it.
struct AnnotationState {
    Settings counts;  // Where it is a miss if nobody claims it.
    Settings taken;
    bool is_crowd;
};

// Lets one prediction claim, and revises its verdict. `matched_annotation`, unless null, gets the
// annotation that it claimed in each setting; the others are left alone.
void match_prediction(const GreedyRules& rules, const Overlaps& edges, Row prediction,
                      AnnotationState* annotations, MatchFlags& flags, Row* matched_annotation);

// Writes each prediction's verdict, and for each annotation the settings in which it counts.
void match_greedily(const DataSet& data, const GreedyRules& rules, MatchFlags* match_flags,
                    Settings* counts);

// Writes each prediction's place by score within its frame and label, from 0.
void rank_in_frames(const DataSet& data, Row* ranks);

}  // namespace boxeval
