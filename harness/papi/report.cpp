#include "catkit/harness/papi/report.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/machine.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

const auto loaded_at = time_on_clock(CLOCK_REALTIME);

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// PAPI writes its numbers as strings.
std::string quoted_number(long long number) { return fmt::format("\"{}\"", number); }

/// Nested objects, written as they come: the report has an entry for each visit, and a tree of millions would
/// be too large. Keys and values are JSON already.
class ReportText {
 public:
  void field(std::string_view key, std::string_view value) {
    if (text_.back() != '{') text_ += ',';
    new_line();
    text_.append(key).append(":").append(value);
  }
  void open(std::string_view key) {
    field(key, "{");
    ++depth_;
  }
  void close() {
    --depth_;
    if (text_.back() != '{') new_line();
    text_ += '}';
  }
  std::string finish() && {
    close();
    return std::move(text_ += '\n');
  }

 private:
  void new_line() { text_.append("\n").append(2 * depth_, ' '); }

  std::string text_ = "{";
  std::size_t depth_ = 1;
};

/// The positions in a log of one visit's readings, in the order in which they were taken.
using Visit = std::span<const std::size_t>;

void put_visit(ReportText& text, const ThreadLog& log, Visit readings,
               std::span<const std::string> event_keys) {
  const auto put = [&](std::string_view key, const auto& number_of) {
    const auto value = [&](std::size_t reading) {
      const auto number = number_of(reading);
      return number == not_counted && !log.readings[reading].complete ? "null" : quoted_number(number);
    };
    if (readings.size() == 1) return text.field(key, value(readings.back()));
    text.open(key);
    text.field(R"("region_value")", value(readings.back()));
    for (std::size_t i = 1; i < readings.size(); ++i)
      text.field(fmt::format(R"("read_{}")", i), value(readings[i - 1]));
    text.close();
  };
  const auto& end = log.readings[readings.back()];
  text.open(quoted_number(static_cast<long long>(end.visit)));
  text.field(R"("name")", json_text(*end.name));
  text.field(R"("parent_region_id")", quoted_number(end.parent));
  put(R"("cycles")", [&](std::size_t reading) { return log.readings[reading].ticks; });
  put(R"("real_time_nsec")", [&](std::size_t reading) { return log.readings[reading].nanoseconds; });
  for (std::size_t i = 0; i < event_keys.size(); ++i)
    put(event_keys[i], [&](std::size_t reading) { return log.counts[reading * event_keys.size() + i]; });
  text.close();
}

void put_thread(ReportText& text, const ThreadLog& log, std::span<const std::string> event_keys) {
  const auto visit_of = [&](std::size_t reading) { return log.readings[reading].visit; };
  std::vector<std::size_t> order(log.readings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, visit_of);
  std::vector<Visit> counted;
  std::vector<Visit> incomplete;  // apart, since PAPI's tools take every value to be a number
  for (auto next = order.begin(); next != order.end();) {
    const auto first = next;
    while (next != order.end() && visit_of(*next) == visit_of(*first)) ++next;
    const Visit visit(first, next);
    if (!log.readings[visit.back()].at_end) continue;
    const bool complete = std::ranges::all_of(visit, [&](std::size_t i) { return log.readings[i].complete; });
    (complete ? counted : incomplete).push_back(visit);
  }
  const auto put_all = [&](std::string_view key, const std::vector<Visit>& visits) {
    text.open(key);
    for (const auto visit : visits) put_visit(text, log, visit, event_keys);
    text.close();
  };
  if (const auto open = log.visits - counted.size() - incomplete.size(); open > 0)
    warn(fmt::format("regions that never ended are not in the report: {}", open));
  put_all(R"("regions")", counted);
  if (incomplete.empty()) return;
  warn(fmt::format("{} visits lack a count, and are under \"incomplete_regions\"", incomplete.size()));
  put_all(R"("incomplete_regions")", incomplete);
}

std::string report_text(std::span<const ReportedEvent> events, std::span<const ThreadLog> threads) {
  const auto& hardware = processor_info();
  ReportText text;
  text.field(
      R"("papi_version")",
      fmt::format(R"("{}.{}.{}.{}")", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                  PAPI_VERSION_REVISION(PAPI_VERSION), PAPI_VERSION_INCREMENT(PAPI_VERSION)));
  text.field(R"("cpu_info")", json_text(hardware.model_string));
  text.field(R"("max_cpu_rate_mhz")", quoted_number(hardware.cpu_max_mhz));
  text.field(R"("min_cpu_rate_mhz")", quoted_number(hardware.cpu_min_mhz));
  std::vector<std::string> event_keys;
  text.open(R"("event_definitions")");
  for (const auto& event : events) {
    text.open(event_keys.emplace_back(json_text(event.label)));
    text.field(R"("component")", json_text(component_name(event.component)));
    text.field(R"("type")", json_text(event.instant ? "instant" : "delta"));
    text.close();
  }
  text.close();
  text.open(R"("threads")");
  for (const auto& log : threads) {
    text.open(quoted_number(&log - threads.data()));
    put_thread(text, log, event_keys);
    text.close();
  }
  text.close();
  return std::move(text).finish();
}

std::uint64_t rank_of_process() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "ALPS_APP_PE", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = parse_unsigned(setting(name))) return *rank;
  }
  return ::getpid();
}

}  // namespace

std::filesystem::path claim_report_folder() {
  auto folder =
      std::filesystem::absolute(std::filesystem::path(setting("PAPI_OUTPUT_DIRECTORY")) / "papi_hl_output");
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) return folder;
  // A folder that has changed since this process began holds the reports of its fellow ranks.
  if (std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec) >=
      loaded_at)
    return folder;
  std::tm changed{};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", ::localtime_r(&status.st_mtime, &changed));
  const auto kept = fmt::format("{}-{}-{}", folder.string(), stamp, ::getpid());
  if (std::rename(folder.c_str(), kept.c_str()) != 0 && errno != ENOENT)
    warn(fmt::format("{} cannot be renamed, so it will also hold an earlier run's reports", folder.string()));
  return folder;
}

void write_report(const std::filesystem::path& folder, std::span<const ReportedEvent> events,
                  std::span<const ThreadLog> threads) {
  const auto text = report_text(events, threads);
  if (!setting("PAPI_REPORT").empty()) std::fputs(text.c_str(), stdout);
  const auto path = write_new_file(folder / fmt::format("rank_{:06}.json", rank_of_process()), text);
  if (!setting("PAPI_HL_VERBOSE").empty()) warn("regions are in " + path.string());
}

}  // namespace catkit::papi
