#include "catkit/components/perf/terms.hpp"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <limits>
#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

FormatField field_named(const SysfsPmu& pmu, const std::string& name) {
  if (const auto found = pmu.format.find(name); found != pmu.format.end()) return found->second;
  std::vector<std::string> names{"config", "config1", "config2"};
  for (std::size_t word = 0; word < names.size(); ++word) {
    if (name == names[word]) return {word, ~std::uint64_t{0}};
  }
  for (const auto& entry : pmu.format) names.push_back(entry.first);
  throw InputError(fmt::format("PMU {} has no term \"{:.80}\"{}", pmu.name, name, suggestion(name, names)));
}

}  // namespace

ConfigWords encode_terms(const SysfsPmu& pmu, std::string_view terms) {
  ConfigWords config{};
  std::set<std::string> unsupplied;
  for (const auto term : split(terms, ',')) {
    if (trim(term).empty()) continue;
    const auto equals = term.find('=');
    const auto name = lower(trim(term.substr(0, equals)));
    const auto text = equals == std::string_view::npos ? "1" : trim(term.substr(equals + 1));
    if (const auto raw = parse_raw_code(name); raw && !pmu.format.contains(name)) {
      config[0] = *raw;
      continue;
    }
    const auto field = field_named(pmu, name);
    if (text == "?") {
      unsupplied.insert(name);
      continue;
    }
    unsupplied.erase(name);
    const auto value = parse_unsigned(text);
    if (!value) throw InputError(fmt::format("{}={:.80} is not a decimal or 0x number", name, text));
    if (!field.put(*value, config))
      throw InputError(fmt::format("{}={} does not fit its {} bits", name, text, field.width()));
  }
  if (!unsupplied.empty()) throw InputError(fmt::format("it needs a value for {}", *unsupplied.begin()));
  return config;
}

PerfEvent parse_breakpoint(std::string_view text) {
  const auto parts = split(text, ':');
  const auto place = split(parts.front(), '/');
  const auto access = parts.size() > 1 ? lower(parts[1]) : "rw";
  const std::map<std::string, std::uint32_t> accesses{
      {"r", HW_BREAKPOINT_R}, {"w", HW_BREAKPOINT_W}, {"rw", HW_BREAKPOINT_RW}, {"x", HW_BREAKPOINT_X}};
  // x86 wants the size of a long for an instruction, and Arm the size of the instruction.
  const auto usual_length = access == "x" && host_arch == "x86_64" ? "8" : "4";
  const auto address = parse_unsigned(place.front());
  const auto length = parse_unsigned(place.size() > 1 ? place[1] : usual_length);
  if (parts.size() > 2 || place.size() > 2 || !address || !length || !accesses.contains(access))
    throw InputError("a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x]");
  return {.info = {.description = "Hits of a hardware breakpoint", .encoding = "mem:" + std::string(text)},
          .type = PERF_TYPE_BREAKPOINT,
          .config = {0, *address, *length},
          .breakpoint_type = accesses.at(access)};
}

std::optional<Mode> take_mode(std::string_view& name) {
  constexpr std::pair<std::string_view, Mode> modes[] = {{"u:k", Mode::both}, {"k:u", Mode::both},
                                                         {"uk", Mode::both},  {"ku", Mode::both},
                                                         {"u", Mode::user},   {"k", Mode::kernel}};
  for (const auto& [suffix, mode] : modes) {
    if (!name.ends_with(suffix)) continue;
    auto rest = name.substr(0, name.size() - suffix.size());
    if (rest.ends_with(':')) {
      rest.remove_suffix(1);
    } else if (!rest.ends_with('/')) {
      continue;
    }
    name = rest;
    return mode;
  }
  return std::nullopt;
}

std::optional<int> take_cpu(std::string_view& name) {
  constexpr std::string_view qualifier = ":cpu=";
  const auto colon = name.rfind(':');
  if (colon == std::string_view::npos ||
      !equal_ignoring_case(name.substr(colon, qualifier.size()), qualifier))
    return std::nullopt;
  const auto number = name.substr(colon + qualifier.size());
  if (number.find_first_of(" +*/(){}") != std::string_view::npos) return std::nullopt;  // a formula
  const auto cpu = parse_unsigned(number);
  if (!cpu || *cpu > std::numeric_limits<int>::max()) throw InputError(":cpu= needs a CPU's number");
  name = name.substr(0, colon);
  return static_cast<int>(*cpu);
}

}  // namespace catkit
