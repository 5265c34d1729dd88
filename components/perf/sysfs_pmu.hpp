// The PMUs that the kernel describes in sysfs: their types, CPUs, format fields and named events.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catkit/base/encoding.hpp"

namespace catkit {

/// Where a term such as `umask` goes. Its bits need not be adjacent: AMD's event is config:0-7,32-35.
struct FormatField {
  std::size_t word = 0;
  std::uint64_t mask = 0;

  [[nodiscard]] int width() const;
  /// Replaces the field, filling it from the value's low bits up. False if the value does not fit.
  bool put(std::uint64_t value, ConfigWords& config) const;
  [[nodiscard]] std::uint64_t get(const ConfigWords& config) const;
};

/// An event known by name to sysfs or to an event list.
struct NamedEvent {
  std::string name;
  std::string terms;  ///< "event=0x3c,umask=0x1"
  std::string description;
  std::string unit;
  double scale = 1;
  bool snapshot = false;  ///< a level, not a count
};

struct SysfsPmu {
  std::string name;
  std::filesystem::path folder;
  std::uint32_t type = 0;
  bool core = false;
  bool uncore = false;    ///< it counts for a whole package or device, and is opened on `cpus` alone
  std::vector<int> cpus;  ///< empty: any
  std::map<std::string, FormatField, std::less<>> format;

  [[nodiscard]] bool covers(int cpu) const;
};

/// In order of name.
std::vector<SysfsPmu> read_sysfs_pmus(const std::filesystem::path& root);
std::vector<NamedEvent> read_sysfs_events(const SysfsPmu& pmu);

std::vector<int> online_cpus(const std::filesystem::path& root);
/// Empty for a CPU that is not online.
std::optional<std::string> package_of_cpu(const std::filesystem::path& root, int cpu);

}  // namespace catkit
