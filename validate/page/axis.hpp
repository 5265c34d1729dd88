// An axis of a plot: where a value lies along it, and its ticks.
#pragma once

#include <string>
#include <vector>

namespace catkit {

class Axis {
 public:
  struct Tick {
    double value;
    std::string text;
  };

  /// From zero.
  static Axis linear(std::string title, double most);
  /// `zero` keeps a strip at the low end for values of zero or less, and is the strip's label.
  static Axis logarithmic(std::string title, double least, double most, std::string zero = "");
  /// Logarithmic, with ticks at powers of two.
  static Axis bytes(std::string title, double least, double most);

  /// From 0 to 1; a value outside the axis is at its end.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] bool has_zero_strip() const { return strip_ > 0; }

  std::string title;
  std::vector<Tick> ticks;
  double least = 0;
  double most = 1;
  static constexpr double zero_strip = 0.09;

 private:
  bool logarithmic_ = true;
  double strip_ = 0;
};

/// "512 KiB"
std::string bytes_text(double bytes);
/// To three digits, or whole if it is larger.
std::string figure_text(double value);

}  // namespace catkit
