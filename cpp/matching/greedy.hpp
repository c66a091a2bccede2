// Greedy matching as the protocols of mAP define it. A setting is one IoU threshold with one area
// range. Up to 64 settings are matched at once, with one bit per setting.
#pragma once

#include "matching/driver.hpp"
#include "matching/score_order.hpp"

namespace boxeval {

using Settings = std::uint64_t;

// The settings in which a prediction is a true positive, and those in which it is a false positive.
// In all other settings it is ignored.
struct MatchFlags {
    Settings tp, fp;
};

// The ways in which protocols depart from COCO's matching.
struct GreedyVariant {
    bool first_wins = false;    // Of equally good annotations the first is taken, not the last.
    bool best_only = false;     // VOC: only the best annotation can match, even if it is taken.
    bool crowds_count = false;  // Open Images: a crowd is found by the first prediction it absorbs.
    double slack = 0;           // ImageNet: a box this many pixels wider and higher always fits.
};

class GreedyRules : public GreedyVariant {
  public:
    // Setting s has the threshold min_iou[s] and the area range [smallest[s], largest[s]].
    GreedyRules(std::span<const double> min_iou, std::span<const double> smallest,
                std::span<const double> largest, const GreedyVariant& variant = {});

    Settings reached_by(double iou) const;
    Settings sized_for(double area) const;

    std::size_t count;
    Settings all = 0;
    double floor = 1;

  private:
    struct Interval {
        double low, high;
        Settings settings;
    };
    std::vector<Interval> thresholds_, ranges_;
};

// An annotation's state during greedy matching.
struct AnnotationState {
    Settings counts;  // The settings in which it is a false negative if unmatched.
    Settings taken;
    bool is_crowd;
    double sure_fit = std::numeric_limits<double>::infinity();  // This IoU fits in all settings.
};

// Matches one prediction and updates its flags. Unless `matched_annotation` is null, it receives
// the matched annotation per setting; entries for settings without a match are left unchanged.
void match_prediction(const GreedyRules& rules, const Overlaps& edges, Row prediction,
                      AnnotationState* annotations, MatchFlags& flags, Row* matched_annotation);

// Writes each prediction's match flags, and for each annotation the settings in which it counts.
void match_greedily(const DataSet& data, const GreedyRules& rules, MatchFlags* match_flags,
                    Settings* counts);

// Writes each prediction's rank by score within its frame and label, starting at 0.
void rank_in_frames(const DataSet& data, Row* ranks);

}  // namespace boxeval
