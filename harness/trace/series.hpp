// One quantity's count in each traced iteration, and what they tell of its mean.
#pragma once

#include <cstddef>
#include <vector>

namespace catkit {

struct Average {
  double mean = 0;
  double error = 0;  ///< the standard error; 0 if the counts are constant or periodic
  double least = 0;
  double most = 0;
  std::size_t period = 1;  ///< 1 unless the counts are periodic
};

class Series {
 public:
  void add(double count);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Needs at least one count.
  [[nodiscard]] Average average() const;

 private:
  double first_ = 0;
  std::size_t size_ = 0;
  std::vector<double> counts_;  ///< empty while all equal the first, as they do for most quantities
};

}  // namespace catkit
