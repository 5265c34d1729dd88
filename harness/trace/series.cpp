#include "catkit/harness/trace/series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace catkit {
namespace {

// A rare random path often repeats its spacing once or twice by chance.
constexpr std::size_t least_periods = 4;
constexpr std::size_t batches = 8;

double mean_of(std::span<const double> counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
}

double standard_error(std::span<const double> counts) {
  const double mean = mean_of(counts);
  double squares = 0;
  for (const double count : counts) squares += (count - mean) * (count - mean);
  return std::sqrt(squares) / static_cast<double>(counts.size());
}

/// The method of batch means, since counts that come in long streaks are not independent.
double error_of_batches(std::span<const double> counts) {
  const auto size = std::max<std::size_t>(counts.size() / batches, 1);
  std::vector<double> means;
  for (; counts.size() >= size; counts = counts.subspan(size)) means.push_back(mean_of(counts.first(size)));
  return standard_error(means);
}

/// By Knuth, Morris and Pratt's table of the longest prefixes that are also suffixes.
std::size_t shortest_period(std::span<const double> counts) {
  std::vector<std::size_t> border(counts.size());
  for (std::size_t i = 1, length = 0; i < counts.size(); ++i) {
    while (length > 0 && counts[i] != counts[length]) length = border[length - 1];
    if (counts[i] == counts[length]) ++length;
    border[i] = length;
  }
  return counts.size() - border.back();
}

}  // namespace

void Series::add(double count) {
  if (size_ == 0) first_ = count;
  if (count != first_ && counts_.empty()) counts_.assign(size_, first_);
  if (!counts_.empty()) counts_.push_back(count);
  ++size_;
}

Average Series::average() const {
  if (counts_.empty()) return {first_, 0, first_, first_};
  const auto [least, most] = std::ranges::minmax(counts_);
  if (const auto period = shortest_period(counts_); least_periods * period <= size_)
    return {mean_of(std::span(counts_).first(period)), 0, least, most, period};
  return {mean_of(counts_), std::max(standard_error(counts_), error_of_batches(counts_)), least, most};
}

}  // namespace catkit
