#include "catkit/components/cuda/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "catkit/base/text.hpp"
#include "catkit/components/cuda/cupti.hpp"
#include "catkit/components/support/gpu_sensors.hpp"

namespace catkit::cuda {
namespace {

constexpr std::array<std::string_view, 4> statistics{"sum", "avg", "min", "max"};

bool is_statistic(std::string_view word) { return std::ranges::count(statistics, word) > 0; }

Host open_host(const std::string& chip, const Image& availability) {
  const auto block = cupti::call(cupti::HostInitialize{
      .chip = chip.c_str(), .availability = availability.empty() ? nullptr : availability.data()});
  return {block.host, [](void* host) {
            cupti::HostDeinitialize last{.host = host};
            cupti::attempt(last);
          }};
}

bool add_metrics(const Host& host, std::vector<const char*> names) {
  cupti::AddMetrics add{.host = host.get(), .metrics = names.data(), .count = names.size()};
  return cupti::attempt(add) == 0;
}

void read_qualifier(std::string_view qualifier, EventName& event) {
  const auto text = lower(qualifier);
  if (text.starts_with("stat=") && event.statistic.empty()) {
    event.statistic = text.substr(5);
    if (is_statistic(event.statistic)) return;
  } else if (!event.device) {
    event.device = device_qualifier(text);
    if (event.device) return;
  }
  throw InputError(fmt::format(
      "bad qualifier \"{}\": a GPU metric takes stat=sum, avg, min or max, and device=N, once each",
      qualifier));
}

}  // namespace

std::vector<std::string> known_chips() {
  const auto chips = cupti::call(cupti::SupportedChips{});
  return texts_of(std::span(chips.names, chips.count));
}

EventName parse_event_name(std::string_view name) {
  if (equal_ignoring_case(name.substr(0, event_prefix.size()), event_prefix)) {
    name.remove_prefix(event_prefix.size());
  }
  const auto fields = split(name, ':');
  EventName event{.metric = std::string(fields.front())};
  for (const auto qualifier : std::span(fields).subspan(1)) read_qualifier(qualifier, event);
  return event;
}

Chip::Chip(std::string_view name) : name_(upper(name)) {
  const auto chips = known_chips();
  if (std::ranges::count(chips, name_) == 0) {
    throw InputError(fmt::format("CUPTI knows no chip \"{}\"; it knows {}", name, join(chips)));
  }
  host_ = open_host(name_, {});
  for (const auto kind : {Metric::Kind::counter, Metric::Kind::ratio, Metric::Kind::throughput}) {
    const auto list = cupti::call(cupti::BaseMetrics{.host = host_.get(), .kind = static_cast<int>(kind)});
    for (auto& metric : texts_of(std::span(list.names, list.count)))
      metrics_.push_back({std::move(metric), kind});
  }
}

MetricDescription Chip::describe(const Metric& metric) const {
  const auto found = cupti::call(cupti::MetricProperties{.host = host_.get(), .metric = metric.name.c_str()});
  const auto text = [](const char* field) { return field != nullptr ? field : ""; };
  return {text(found.description), text(found.dimension)};
}

/// Some base names have dots of their own, so the base is the longest listed name that ends at a dot.
const Metric& Chip::base_of(std::string_view name) const {
  const Metric* base = nullptr;
  for (const auto& metric : metrics_) {
    const auto size = metric.name.size();
    const bool ends_there = name.size() == size || (name.size() > size && name[size] == '.');
    if (ends_there && equal_ignoring_case(name.substr(0, size), metric.name) &&
        (base == nullptr || size > base->name.size())) {
      base = &metric;
    }
  }
  if (base != nullptr) return *base;
  const auto stem = name.substr(0, name.find('.', name.find("__")));
  throw UnknownEvent(fmt::format("{} has no metric \"{}\"{}", name_, stem,
                                 suggestion(stem, texts_of(metrics_, &Metric::name))));
}

Selection Chip::select(const EventName& event) const {
  const auto& base = base_of(event.metric);
  auto statistic = event.statistic;
  auto suffix = lower(event.metric.substr(base.name.size()));
  if (const auto parts = split(suffix, '.'); parts.size() > 1 && is_statistic(parts[1])) {
    if (!statistic.empty()) throw InputError(fmt::format("\"{}\" has a statistic already", event.metric));
    statistic = parts[1];
    suffix.erase(0, 1 + statistic.size());
  }
  if (base.kind == Metric::Kind::ratio) {
    if (!statistic.empty()) throw InputError(fmt::format("{} is a ratio, and takes no statistic", base.name));
    if (suffix.empty()) suffix = ".ratio";
  } else if (base.kind == Metric::Kind::throughput) {
    if (statistic.empty()) statistic = "avg";
    if (suffix.empty()) suffix = ".pct_of_peak_sustained_elapsed";
  } else if (statistic.empty()) {
    statistic = "sum";
  }

  const auto ending = (statistic.empty() ? "" : "." + statistic) + suffix;
  const auto list = cupti::call(cupti::SubMetrics{
      .host = host_.get(), .kind = static_cast<int>(base.kind), .metric = base.name.c_str()});
  if (const auto endings = texts_of(std::span(list.suffixes, list.count));
      std::ranges::count(endings, ending) == 0) {
    throw InputError(
        fmt::format("{} has no suffix \"{}\"{}", base.name, ending, suggestion(ending, endings)));
  }
  return {.cupti_name = base.name + ending,
          .event_name = fmt::format("{}{}{}{}{}", event_prefix, base.name, suffix,
                                    statistic.empty() ? "" : ":stat=", statistic),
          .additive = base.kind == Metric::Kind::counter && (ending == ".sum" || ending == ".avg")};
}

Plan::Plan(const std::string& chip, std::span<const std::string> metrics, const Image& availability)
    : host_(open_host(chip, availability)), metrics_(metrics.begin(), metrics.end()) {
  // All in one call. Metrics added in separate calls get separate passes, and those that CUPTI counts by
  // patching the kernel then read wrong with no error. It does not say which metric of a call it refuses,
  // and a host object that has refused one refuses all.
  if (!add_metrics(host_, metric_pointers())) {
    std::erase_if(metrics_, [&](const std::string& metric) {
      return !add_metrics(open_host(chip, availability), {metric.c_str()});
    });
    if (metrics_.empty()) return;
    host_ = open_host(chip, availability);
    if (!add_metrics(host_, metric_pointers())) throw Unavailable("CUPTI cannot plan these metrics together");
  }
  config_.resize(cupti::call(cupti::ConfigSize{.host = host_.get()}).size);
  cupti::call(cupti::ConfigImage{.host = host_.get(), .size = config_.size(), .config = config_.data()});
  passes_ = cupti::call(cupti::PassCount{.size = config_.size(), .config = config_.data()}).passes;
}

std::vector<const char*> Plan::metric_pointers() const {
  return transformed(metrics_, [](const std::string& metric) { return metric.c_str(); });
}

std::vector<double> Plan::evaluate(const Image& data, std::size_t range) const {
  auto names = metric_pointers();
  std::vector<double> values(names.size());
  cupti::call(cupti::Evaluate{.host = host_.get(),
                              .data = data.data(),
                              .size = data.size(),
                              .range = range,
                              .metrics = names.data(),
                              .count = names.size(),
                              .values = values.data()});
  return values;
}

}  // namespace catkit::cuda
