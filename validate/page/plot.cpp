#include "catkit/validate/page/plot.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace catkit {
namespace {

constexpr double left_margin = 48;
constexpr double right_margin = 10;
constexpr double top_margin = 8;
constexpr double bottom_margin = 36;

Html mark_at(PlotPoint pixel, PlotMark mark, const Html& tooltip) {
  constexpr std::array outlines{"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-4-4 8 8m0-8-8 8", "m0-5 5 5-5 5-5-5z",
                                "m-3.5-3.5h7v7h-7z"};
  return html("<path class='mark {}{}' d='M{:.1f} {:.1f}{}'>{}</path>", mark.style,
              mark.shape == PlotMark::Shape::dot ? " solid" : "", pixel.x, pixel.y,
              outlines.at(static_cast<std::size_t>(mark.shape)), tooltip);
}

}  // namespace

Plot::Plot(Size size, Axis x, Axis y)
    : size_(size == Size::card ? PlotPoint{260, 220} : PlotPoint{560, 310}),
      x_(std::move(x)),
      y_(std::move(y)) {}

PlotPoint Plot::pixel(PlotPoint point) const {
  return {left_margin + x_.place(point.x) * (size_.x - left_margin - right_margin),
          top_margin + (1 - y_.place(point.y)) * (size_.y - top_margin - bottom_margin)};
}

void Plot::line(std::span<const PlotPoint> points, std::string_view style) {
  Html list;
  for (const auto point : points) list += html("{:.1f},{:.1f} ", pixel(point).x, pixel(point).y);
  drawn_ += html("<polyline class='line {}' points='{}'/>", style, list);
}

void Plot::mark(PlotPoint point, PlotMark mark, std::string_view tooltip) {
  constexpr double cell = 4;
  constexpr std::size_t most_tooltips = 400;
  const auto at = pixel(point);
  if (!taken_.emplace(at.x / cell, at.y / cell, mark.shape, mark.style).second) return;
  drawn_ += mark_at(at, mark, taken_.size() > most_tooltips ? Html{} : html("<title>{}</title>", tooltip));
}

void Plot::label(PlotPoint point, PlotPoint shift, std::string_view text, std::string_view style,
                 Anchor anchor) {
  constexpr std::array anchors{"start", "middle", "end"};
  drawn_ += html("<text class='label {}' x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>", style,
                 pixel(point).x + shift.x, pixel(point).y + shift.y,
                 anchors.at(static_cast<std::size_t>(anchor)), text);
}

void Plot::label_along(PlotPoint from, PlotPoint to, std::string_view text, std::string_view style) {
  const auto start = pixel(from);
  const double degrees = std::atan2(pixel(to).y - start.y, pixel(to).x - start.x) * 180 / std::numbers::pi;
  drawn_ += html(
      "<text class='label {}' x='12' y='-5' transform='translate({:.1f} {:.1f}) rotate({:.1f})'>{}</text>",
      style, start.x, start.y, degrees, text);
}

void Plot::boundary(double x, std::string_view text) {
  if (x <= x_.least || x >= x_.most) return;
  line(std::array{PlotPoint{x, y_.least}, PlotPoint{x, y_.most}}, "plain dashed");
  label({x, y_.most}, {-5, 14}, text, "plain", Anchor::end);
}

Html Plot::svg(std::string_view description) const {
  const double width = size_.x - left_margin - right_margin;
  const double height = size_.y - top_margin - bottom_margin;
  const double bottom = top_margin + height;
  Html axes;
  const auto rectangle = [&](const char* style, double top, double wide, double high) {
    axes += html("<rect class='{}' x='{}' y='{:.1f}' width='{:.1f}' height='{:.1f}'/>", style, left_margin,
                 top, wide, high);
  };
  if (x_.has_zero_strip()) rectangle("band", top_margin, width * Axis::zero_strip, height);
  if (y_.has_zero_strip())
    rectangle("band", bottom - height * Axis::zero_strip, width, height * Axis::zero_strip);
  Html grid;
  double labelled_to = 0;
  for (const auto& tick : x_.ticks) {
    const double x = pixel({tick.value, 0}).x;
    grid += html("M{:.1f} {}v{}", x, top_margin, height);
    const double half = 3.6 * tick.text.size();
    if (x - half < labelled_to) continue;
    labelled_to = x + half + 3;
    axes += html("<text x='{:.1f}' y='{}' text-anchor='middle'>{}</text>", x, bottom + 14, tick.text);
  }
  for (const auto& tick : y_.ticks) {
    const double y = pixel({0, tick.value}).y;
    grid += html("M{} {:.1f}h{}", left_margin, y, width);
    axes += html("<text x='{}' y='{:.1f}' text-anchor='end'>{}</text>", left_margin - 5, y + 4, tick.text);
  }
  axes += html("<path class='grid' d='{}'/>", grid);
  rectangle("frame", top_margin, width, height);
  axes += html("<text x='{}' y='{}' text-anchor='middle'>{}</text>", left_margin + width / 2, size_.y - 5,
               x_.title);
  axes += html("<text transform='translate(10 {}) rotate(-90)' text-anchor='middle'>{}</text>",
               top_margin + height / 2, y_.title);
  return html("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}{}</svg>", size_.x, size_.y, description,
              axes, drawn_);
}

Html key_entry(PlotMark mark, std::string_view meaning) {
  return html("<span><svg viewBox='0 0 12 12' aria-hidden='true'>{}</svg>{}</span>",
              mark_at({6, 6}, mark, {}), meaning);
}

}  // namespace catkit
