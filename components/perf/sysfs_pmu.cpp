#include "catkit/components/perf/sysfs_pmu.hpp"

#include <algorithm>
#include <bit>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// The numbers in "0-3,8". Nothing if it is malformed or goes past `most`.
std::vector<int> parse_ranges(std::string_view text, std::uint64_t most) {
  std::vector<int> numbers;
  for (const auto range : split(text, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_unsigned(ends.front());
    const auto last = parse_unsigned(ends.back());
    if (!first || !last || *last > most) return {};
    for (auto number = *first; number <= *last; ++number) numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

std::vector<int> parse_cpu_list(std::string_view text) { return parse_ranges(text, 1 << 16); }

std::optional<FormatField> parse_format(std::string_view text) {
  constexpr std::array<std::string_view, 3> config_words{"config", "config1", "config2"};
  const auto parts = split(text, ':');
  FormatField field;
  field.word = std::ranges::find(config_words, parts.front()) - config_words.begin();
  for (const int bit : parse_ranges(parts.back(), 63)) field.mask |= std::uint64_t{1} << bit;
  if (field.word == config_words.size() || field.mask == 0) return std::nullopt;
  return field;
}

std::vector<std::filesystem::path> sorted_entries(const std::filesystem::path& folder) {
  std::error_code absent;
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder, absent), {});
  check_descriptors(absent.value(), folder.native());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

int FormatField::width() const { return std::popcount(mask); }

bool FormatField::put(std::uint64_t value, ConfigWords& config) const {
  config[word] &= ~mask;
  for (auto rest = mask; rest != 0; rest &= rest - 1, value >>= 1) {
    config[word] |= (value & 1) << std::countr_zero(rest);
  }
  return value == 0;
}

std::uint64_t FormatField::get(const ConfigWords& config) const {
  std::uint64_t value = 0;
  int bit = 0;
  for (auto rest = mask; rest != 0; rest &= rest - 1) {
    value |= (config[word] >> std::countr_zero(rest) & 1) << bit++;
  }
  return value;
}

bool SysfsPmu::covers(int cpu) const { return cpus.empty() || std::ranges::find(cpus, cpu) != cpus.end(); }

std::vector<SysfsPmu> read_sysfs_pmus(const std::filesystem::path& root) {
  std::vector<SysfsPmu> pmus;
  for (const auto& folder : sorted_entries(root / "sys/bus/event_source/devices")) {
    const auto type = parse_unsigned(read_system_file(folder / "type").value_or(""));
    if (!type) continue;
    SysfsPmu pmu{.name = folder.filename(), .folder = folder, .type = static_cast<std::uint32_t>(*type)};
    const auto cpus = read_system_file(folder / "cpus");
    const auto cpumask = read_system_file(folder / "cpumask");
    pmu.core = pmu.name == "cpu" || cpus;
    pmu.uncore = !pmu.core && cpumask;
    pmu.cpus = parse_cpu_list(cpus.value_or(cpumask.value_or("")));
    if (cpus && pmu.cpus.empty()) continue;  // a core type whose CPUs are all offline
    for (const auto& file : sorted_entries(folder / "format")) {
      if (const auto field = parse_format(read_system_file(file).value_or("")))
        pmu.format[file.filename()] = *field;
    }
    pmus.push_back(std::move(pmu));
  }
  return pmus;
}

std::vector<NamedEvent> read_sysfs_events(const SysfsPmu& pmu) {
  const auto files = sorted_entries(pmu.folder / "events");
  std::vector<NamedEvent> events;
  for (const auto& file : files) {
    const auto ending = file.extension();
    if (ending == ".scale" || ending == ".unit" || ending == ".snapshot" || ending == ".per-pkg") continue;
    const auto beside = [&](const char* suffix) -> std::optional<std::string> {
      const std::filesystem::path path = file.string() + suffix;
      return std::ranges::binary_search(files, path) ? read_system_file(path) : std::nullopt;
    };
    const auto terms = beside("");
    const auto scale = parse_number(beside(".scale").value_or("1"));
    if (!terms || !scale) continue;
    events.push_back({.name = file.filename(),
                      .terms = *terms,
                      .description = "The kernel's name for " + *terms,
                      .unit = beside(".unit").value_or(""),
                      .scale = *scale,
                      .snapshot = beside(".snapshot") == "1"});
  }
  return events;
}

std::vector<int> online_cpus(const std::filesystem::path& root) {
  return parse_cpu_list(read_system_file(root / "sys/devices/system/cpu/online").value_or(""));
}

std::optional<std::string> package_of_cpu(const std::filesystem::path& root, int cpu) {
  return read_system_file(root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu)) /
                          "topology/physical_package_id");
}

}  // namespace catkit
