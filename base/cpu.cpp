#include "catkit/base/cpu.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"

namespace catkit {

bool cpu_matches(const std::string& pattern, const std::string& id) {
  return ::fnmatch(pattern.c_str(), id.c_str(), FNM_CASEFOLD) == 0;
}

bool cpu_matches(const std::vector<std::string>& patterns, const std::string& id) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return cpu_matches(pattern, id); });
}

Cpu host_cpu(int number) { return parse_cpu(read_system_file("/proc/cpuinfo").value_or(""), number); }

Cpu parse_cpu(std::string_view cpuinfo, int number) {
  std::map<std::string_view, std::string> fields;
  bool wanted = false;
  for (const auto line : split(cpuinfo, '\n')) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const auto key = trim(line.substr(0, colon));
    const auto value = trim(line.substr(colon + 1));
    if (key == "processor") wanted = value == std::to_string(number);
    if (wanted || !fields.contains(key)) fields[key] = value;
  }
  const auto integer = [&](std::string_view key) { return std::strtol(fields[key].c_str(), nullptr, 0); };
  const bool arm = fields.contains("CPU part");
  Cpu cpu;
  cpu.id = arm ? fmt::format("arm-{:02X}-{:03X}", integer("CPU implementer"), integer("CPU part"))
               : fmt::format("{}-{}-{:02X}", fields["vendor_id"], integer("cpu family"), integer("model"));
  cpu.name = arm ? cpu.id : fields["model name"];
  for (const auto flag : words(fields[arm ? "Features" : "flags"])) cpu.flags.emplace_back(flag);
  return cpu;
}

}  // namespace catkit
