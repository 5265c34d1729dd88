#include "catkit/harness/recording/summary_rows.hpp"

#include <algorithm>
#include <cmath>

#include "catkit/base/text.hpp"

namespace catkit {

bool SummaryRows::matches(std::span<const double> values, const std::vector<Tally>& tallies, bool mean) {
  bool any_nonzero = false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    const double wanted = tallies[i].sum / (mean ? std::max(tallies[i].count, 1.0) : 1);
    // A spreadsheet saves what it shows: six digits, or no decimals.
    const bool rounded = values[i] == std::round(wanted) && wanted >= 100;
    if (!rounded && std::abs(values[i] - wanted) > 1e-5 * std::abs(wanted)) return false;
    any_nonzero = any_nonzero || wanted != 0;
  }
  return any_nonzero;
}

SummaryRows::Kind SummaryRows::classify(std::string_view name, std::span<const double> values) {
  all_.resize(values.size());
  section_.resize(values.size());
  if (name.find('/') == std::string_view::npos) {
    const auto label = lower(name.substr(0, name.find(':')));
    const auto parts = words(label);
    const auto says = [&](std::initializer_list<std::string_view> any) {
      return std::ranges::find_first_of(parts, any) != parts.end();
    };
    const bool total = says({"total", "totals", "subtotal"});
    const bool mean = says({"average", "avg", "mean"});
    // In another language only the arithmetic tells, and a doubling series has it too; but that has numbers.
    const bool sum =
        total || says({"sum"}) || (kernels_ >= 3 && name.find_first_of("0123456789") == name.npos);
    if ((sum || mean) &&
        (matches(values, all_, mean) || ((total || mean) && matches(values, section_, mean)))) {
      section_.clear();
      return Kind::summary;
    }
    if (total) return Kind::doubtful;
  }
  ++kernels_;
  for (auto* tallies : {&all_, &section_}) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isnan(values[i])) (*tallies)[i] = {(*tallies)[i].sum + values[i], (*tallies)[i].count + 1};
    }
  }
  return Kind::kernel;
}

}  // namespace catkit
