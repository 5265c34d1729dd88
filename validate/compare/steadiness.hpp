// How many of a node's kernels may lack a steady reading before that says something about the node.
#pragma once

#include <algorithm>
#include <cstdint>

namespace catkit {

struct Steadiness {
  std::uint32_t kernels = 0;
  std::uint32_t unsteady = 0;  ///< unstable, multiplexed or not read

  void add(bool steady) {
    ++kernels;
    unsteady += steady ? 0 : 1;
  }
  /// No worse than a healthy node is now and then.
  [[nodiscard]] bool good() const { return unsteady <= std::min(std::max(2U, kernels / 10), kernels / 3); }
  /// Too many for bad luck, where readings are usually steady.
  [[nodiscard]] bool poor() const {
    return unsteady >= (unsteady == kernels ? 3 : 6) && 3 * unsteady > kernels;
  }
  /// The counter is of no use.
  [[nodiscard]] bool lost() const { return poor() && 3 * unsteady > 2 * kernels; }
};

/// A counter can be steady wherever it has nothing to count, so the kernels that exercise it are judged by
/// themselves too.
inline Steadiness worse_of(Steadiness all, Steadiness exercised) {
  const auto rank = [](Steadiness each) { return each.lost() ? 3 : each.poor() ? 2 : each.good() ? 0 : 1; };
  return rank(exercised) > rank(all) ? exercised : all;
}

}  // namespace catkit
