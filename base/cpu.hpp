// The identity and features of a CPU, as Linux reports them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace catkit {

struct Cpu {
  /// The key of preset tables. On x86 it is vendor, decimal family and hexadecimal model
  /// ("AuthenticAMD-25-01"); on Arm, MIDR's implementer and part ("arm-41-D0C").
  std::string id;
  std::string name;
  std::vector<std::string> flags;
};

/// Processor `number` of this machine.
Cpu host_cpu(int number);
/// Processor `number` in the text of /proc/cpuinfo, or the first one if it is not listed.
Cpu parse_cpu(std::string_view cpuinfo, int number);

/// Whether a shell pattern covers this Cpu::id, in any letter case.
bool cpu_matches(const std::string& pattern, const std::string& id);
bool cpu_matches(const std::vector<std::string>& patterns, const std::string& id);

#if defined(__aarch64__)
inline constexpr std::string_view host_arch = "aarch64";
#elif defined(__x86_64__)
inline constexpr std::string_view host_arch = "x86_64";
#else
#error "catkit supports x86-64 and AArch64"
#endif

}  // namespace catkit
