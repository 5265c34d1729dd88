#include "catkit/tools/cat-stat/output.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "catkit/harness/engine/json.hpp"

namespace catkit {
namespace {

std::string estimate_note(const Count& count) {
  if (count.value.status() != Status::scaled) return "";
  const std::chrono::duration<double, std::milli> period = count.event.stepping.period;
  if (count.event.stepping)
    return fmt::format("  (estimate: its counter is updated only every {:g} ms)", period.count());
  return fmt::format("  (estimate: on a counter {:.1f}% of the time)", 100 * count.value.running_share());
}

std::string count_line(const Count& count) {
  const auto& value = count.value;
  auto number = fmt::format("<{}>", name_of(value.status()));
  if (value.has_number()) {
    number = value.is_integer() ? std::to_string(value.integer().value_or(0))
                                : fmt::format("{:.6g}", value.number().value_or(0));
  }
  return fmt::format("{:>18} {:<6} {}{}{}\n", number, value.has_number() ? count.event.unit : "",
                     count.event.name, estimate_note(count),
                     count.partial ? "  (partial: some work may be missing)" : "");
}

}  // namespace

std::string interval_text(const Counts& interval) {
  std::string text;
  for (const auto& count : interval.counts)
    text += fmt::format("{:10.3f} {}", interval.seconds, count_line(count));
  return text;
}

std::string total_text(const Counts& total, std::string_view mode) {
  std::string text = "\n";
  std::set<std::string> evidence;
  for (const auto& count : total.counts) {
    text += count_line(count);
    for (const auto& entry : count.event.presets)
      evidence.insert(fmt::format("{} = {} ({})\n", entry.preset.name, entry.preset.formula.text(),
                                  evidence_text(entry)));
  }
  text += fmt::format("\n{:18.6f} s      elapsed; mode: {}\n", total.seconds, mode);
  if (!evidence.empty()) text += "\n";
  for (const auto& line : evidence) text += line;
  return text;
}

nlohmann::ordered_json counts_json(const Counts& counts) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& count : counts.counts) {
    list.push_back(count_json(count.event, count.value, count.reason));
    if (count.partial) list.back()["status"] = partial_status;
  }
  return {{"counts", std::move(list)}, {"seconds", counts.seconds}};
}

}  // namespace catkit
