#include "catkit/validate/page/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace catkit {
namespace {

/// Files can hold any number, and a loop over the ticks must end.
double plottable(double value) { return value > 1e-30 ? std::min(value, 1e30) : 1e-30; }

std::string tick_text(double value) {
  constexpr std::array<const char*, 5> prefixes{"", "k", "M", "G", "T"};
  if (value < 1e-3 || value >= 1e15) return fmt::format("{:.0e}", value);
  const auto thousands = static_cast<int>(std::max(0.0, std::log10(value) + 1e-9) / 3);
  return fmt::format("{:g}{}", value / std::pow(1000, thousands), prefixes.at(std::min(thousands, 4)));
}

}  // namespace

Axis Axis::linear(std::string title, double most) {
  Axis axis;
  axis.title = std::move(title);
  axis.logarithmic_ = false;
  axis.most = plottable(most);
  double step = std::pow(10, std::floor(std::log10(axis.most)));
  if (axis.most < 3 * step) step /= axis.most < 1.5 * step ? 4 : 2;
  for (int i = 0; i * step <= axis.most; ++i)
    axis.ticks.push_back({i * step, i == 0 ? "0" : tick_text(i * step)});
  return axis;
}

Axis Axis::logarithmic(std::string title, double least, double most, std::string zero) {
  Axis axis;
  axis.title = std::move(title);
  const double margin = std::max(1.4, std::pow(plottable(most) / plottable(least), 0.04));
  axis.least = plottable(least) / margin;
  axis.most = std::max(plottable(most), plottable(least)) * margin;
  if (!zero.empty()) {
    axis.strip_ = zero_strip;
    axis.ticks.push_back({0, std::move(zero)});
  }
  const double decades = std::log10(axis.most / axis.least);
  const auto multiples = decades < 1     ? std::vector{1, 2, 3, 5}
                         : decades < 2.6 ? std::vector{1, 2, 5}
                                         : std::vector{1};
  const int stride = 1 + static_cast<int>(decades / 6);
  for (auto power = static_cast<int>(std::floor(std::log10(axis.least))); power <= std::log10(axis.most);
       power += stride) {
    for (const int multiple : multiples) {
      const double value = multiple * std::pow(10, power);
      if (value >= axis.least * (axis.has_zero_strip() ? 1.1 : 1) && value <= axis.most)
        axis.ticks.push_back({value, tick_text(value)});
    }
  }
  return axis;
}

Axis Axis::bytes(std::string title, double least, double most) {
  auto axis = logarithmic(std::move(title), least, most);
  axis.ticks.clear();
  const int stride = 1 + static_cast<int>(std::log2(axis.most / axis.least) / 10);
  for (auto power = static_cast<int>(std::ceil(std::log2(axis.least))); power <= std::log2(axis.most);
       power += stride)
    axis.ticks.push_back({std::exp2(power), bytes_text(std::exp2(power))});
  return axis;
}

double Axis::place(double value) const {
  if (has_zero_strip() && value <= 0) return strip_ / 2;
  const double inside = value > least ? std::min(value, most) : least;
  return strip_ +
         (1 - strip_) * (logarithmic_ ? std::log(inside / least) / std::log(most / least) : inside / most);
}

std::string bytes_text(double bytes) {
  for (const auto* unit : {"B", "KiB", "MiB"}) {
    if (bytes < 1000) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.3g} GiB", bytes);
}

std::string figure_text(double value) {
  const double size = std::abs(value);
  if (size >= 1e15 || size < 0.1) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

}  // namespace catkit
