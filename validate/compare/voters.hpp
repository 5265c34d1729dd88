// Who has a say among nodes, and the figure on which they agree.
#pragma once

#include "catkit/validate/compare/node.hpp"

namespace catkit {

/// Where most values lie, and how far from there a usual one is. A minority of wild values moves neither.
struct Consensus {
  float centre = 0;
  float deviation = 0;  ///< the median absolute one
  std::size_t voters = 0;

  /// Whether `value` lies outside the scatter: over five standard deviations, if that is normal.
  [[nodiscard]] bool excludes(double value, double doubt = 0) const {
    return std::abs(value - centre) > 8 * deviation + doubt;
  }
};

/// Of two values, the first is the centre. Overwrites `values`.
Consensus consensus_of(std::vector<float>& values);

inline constexpr const char* usual_answer = "the usual";

/// A host is one voter, however often it was recorded. Where all recordings are of one host, or name none,
/// each is a voter.
class Voters {
 public:
  explicit Voters(NodeList nodes);

  [[nodiscard]] std::size_t count() const { return recordings_.size(); }
  [[nodiscard]] std::size_t of(std::size_t node) const { return voter_[node]; }
  /// Among fewer, two or three faulty ones would pass for scatter.
  [[nodiscard]] bool show_scatter() const { return count() >= 8; }
  /// The answer of a node whose figure is like the others'. Of two voters, that is merely the first.
  [[nodiscard]] std::string baseline() const { return count() == 2 ? "the reference" : usual_answer; }

  /// Per node, its part of its voter's vote, which those that take part share.
  [[nodiscard]] std::vector<double> shares(const std::vector<bool>& taking_part) const;

  /// One for each place. `figures(node, add)` calls `add(place, value)` for each figure that the node has.
  template <typename Figures>
  [[nodiscard]] std::vector<Consensus> consensus(std::size_t places, Figures figures) const {
    std::vector<std::vector<float>> all(places);
    std::vector<std::vector<float>> own(places);
    for (const auto& nodes : recordings_) {
      auto& values = nodes.size() == 1 ? all : own;
      for (const auto node : nodes)
        figures(node, [&](std::size_t place, float value) { values[place].push_back(value); });
      for (std::size_t place = 0; nodes.size() > 1 && place < places; ++place) {
        if (!own[place].empty()) all[place].push_back(consensus_of(own[place]).centre);
        own[place].clear();
      }
    }
    std::vector<Consensus> result(places);
    std::ranges::transform(all, result.begin(), consensus_of);
    return result;
  }

 private:
  std::vector<std::size_t> voter_;
  std::vector<std::vector<std::size_t>> recordings_;  ///< per voter, the last first
};

/// Whether `votes` are more than half of `all`, rounding aside.
inline bool is_majority(double votes, double all) { return 2 * votes > all + 1e-6; }

}  // namespace catkit
