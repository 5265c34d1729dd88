// A plot in inline SVG. Its colours and dashes are classes of the style sheet.
#pragma once

#include <set>
#include <tuple>

#include "catkit/validate/page/axis.hpp"
#include "catkit/validate/page/html.hpp"

namespace catkit {

struct PlotPoint {
  double x = 0;
  double y = 0;
};

struct PlotMark {
  enum class Shape { dot, cross, diamond, square };
  Shape shape = Shape::dot;
  std::string_view style;
};

class Plot {
 public:
  enum class Size { card, wide };
  enum class Anchor { start, middle, end };

  Plot(Size size, Axis x, Axis y);

  void line(std::span<const PlotPoint> points, std::string_view style);
  /// A mark that would hide behind one of its kind is left out, which bounds the plot's size.
  void mark(PlotPoint point, PlotMark mark, std::string_view tooltip);
  /// `shift` is in pixels.
  void label(PlotPoint point, PlotPoint shift, std::string_view text, std::string_view style,
             Anchor anchor = Anchor::start);
  /// Above the line from `from` to `to`, and along it.
  void label_along(PlotPoint from, PlotPoint to, std::string_view text, std::string_view style);
  /// An upright line at `x`, unless that is outside the plot.
  void boundary(double x, std::string_view text);

  [[nodiscard]] const Axis& x() const { return x_; }
  [[nodiscard]] const Axis& y() const { return y_; }
  [[nodiscard]] Html svg(std::string_view description) const;

 private:
  [[nodiscard]] PlotPoint pixel(PlotPoint point) const;

  PlotPoint size_;
  Axis x_;
  Axis y_;
  Html drawn_;
  std::set<std::tuple<int, int, PlotMark::Shape, std::string_view>> taken_;
};

/// An entry of a plot's key.
Html key_entry(PlotMark mark, std::string_view meaning);

}  // namespace catkit
