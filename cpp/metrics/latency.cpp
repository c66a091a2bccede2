#include "metrics/latency.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <tuple>
#include <vector>

namespace boxeval {
namespace {

struct Moment {
    double seconds;
    double frame;  // The newest frame by then.
    bool is_on_frame;

    static Moment of_frame(double frame, double fps) { return {frame / fps, frame, true}; }

    Moment after(double latency, double fps) const {
        // 1/30 s, even as a float32, is one frame at 30 fps.
        constexpr double rounding = 1e-6;
        const double frames = latency * fps, whole = std::nearbyint(frames);
        if (is_on_frame && std::abs(frames - whole) <= rounding)
            return of_frame(frame + whole, fps);
        return {seconds + latency, std::floor((seconds + latency) * fps), false};
    }

    bool operator>(const Moment& other) const {
        return std::tie(seconds, frame, is_on_frame) >
               std::tie(other.seconds, other.frame, other.is_on_frame);
    }
};

}  // namespace

void schedule(std::span<const double> latency, double fps, std::size_t workers,
              std::span<Row> shown) {
    std::priority_queue<Moment, std::vector<Moment>, std::greater<>> busy;
    std::vector<std::pair<double, Row>> outputs;
    outputs.reserve(shown.size());
    for (double next = 0;; ++next) {
        Moment start = Moment::of_frame(next, fps);
        if (workers > 0 && busy.size() == workers) {
            if (busy.top().frame >= next) start = busy.top();
            busy.pop();
        }
        if (next = start.frame; !(next < double(shown.size()))) break;
        const double seconds = latency[latency.size() > 1 ? std::size_t(next) : 0];
        const Moment done = start.after(seconds > 0 ? seconds : 0, fps);
        outputs.emplace_back(done.seconds, Row(next));
        if (workers > 0) busy.push(done);
    }

    if (!std::ranges::is_sorted(outputs)) std::ranges::sort(outputs);
    Row latest = -1;
    for (std::size_t frame = 0, done = 0; frame < shown.size(); ++frame) {
        while (done < outputs.size() && outputs[done].first <= double(frame) / fps)
            latest = outputs[done++].second;
        shown[frame] = latest;
    }
}

}  // namespace boxeval
