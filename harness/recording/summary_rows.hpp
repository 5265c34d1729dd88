// Telling a spreadsheet's totals and averages from kernels, by a row's name and its arithmetic together.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace catkit {

class SummaryRows {
 public:
  enum class Kind {
    kernel,
    summary,
    doubtful,  ///< named like a total, but not the sum of the rows above
  };

  /// Takes each row in turn. `values` has one per column, NaN for an empty cell.
  Kind classify(std::string_view name, std::span<const double> values);

 private:
  struct Tally {
    double sum = 0;
    double count = 0;
  };

  [[nodiscard]] static bool matches(std::span<const double> values, const std::vector<Tally>& tallies,
                                    bool mean);

  std::vector<Tally> all_;
  std::vector<Tally> section_;  ///< since the last summary
  std::size_t kernels_ = 0;
};

}  // namespace catkit
