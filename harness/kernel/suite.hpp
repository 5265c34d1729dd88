// A suite: which kernels to run, and which presets to fit from them.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "catkit/harness/kernel/kernel.hpp"
#include "catkit/harness/recording/recording.hpp"

namespace catkit {

/// The sources that can measure a suite.
enum class SourceName { hardware, traced, software, simulated, gpu, energy };

inline constexpr std::array<std::string_view, 6> source_names{"hardware",  "traced", "software",
                                                              "simulated", "gpu",    "energy"};

constexpr std::string_view name_of(SourceName source) {
  return source_names[static_cast<std::size_t>(source)];
}

/// An event name and where it was given, for the error if it is unknown.
struct GivenEvent {
  std::string name;
  Location where;
};

/// Runs `work`, and reports its InputError at the place where the event was given.
auto at_location(const GivenEvent& event, const auto& work) try {
  return work();
} catch (const InputError& error) {
  throw InputError(event.where, error.what());
}

/// A table in the summary: the best rate of a quantity, by two parameters of the kernels.
struct RateTable {
  std::string title;
  std::string quantity;  ///< shown per nanosecond
  std::string rows;
  std::string columns;
  std::vector<std::string> families;  ///< the only ones shown, if any are named
  bool inverse = false;               ///< nanoseconds per count instead
  std::string baseline;  ///< a family whose kernel with the same row and column has its time subtracted
  std::optional<TableRole> role;
};

struct Suite {
  std::string name;
  std::vector<Quantity> quantities;  ///< every one that a kernel may declare
  std::vector<Quantity> wanted;      ///< the ones to fit
  std::vector<Kernel> kernels;
  std::vector<GivenEvent> extra_events;  ///< candidates beside the default ones
  std::vector<RateTable> rates;
  std::vector<RateTable> costs;  ///< of picojoules per count, from the source "energy"
};

struct SuiteFile {
  std::filesystem::path path;
  std::optional<SourceName> source;  ///< the source that it is meant for, if not the PMU
  std::optional<SourceName>
      stand_in;  ///< the source that serves it best where there is no PMU, if not the tracer
  std::vector<GivenEvent> events;  ///< the only candidates, if any are named
};

/// The suites named, each a path or the name of a shipped suite, and those that they include.
std::vector<SuiteFile> list_suites(std::span<const std::string> names);

/// Reads suites as one. Throws InputError.
Suite read_suites(std::span<const SuiteFile> files, const MachineValues& machine,
                  const Survey& survey = miniature_hierarchy);

/// The kernels in a file, or in the files below a folder.
std::vector<Kernel> read_kernel_tree(const std::filesystem::path& path, std::span<const Quantity> quantities,
                                     const MachineValues& machine);

}  // namespace catkit
