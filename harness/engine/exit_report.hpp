// Writing a report as the program ends, when it may have used up its descriptors or its memory.
#pragma once

#include <filesystem>
#include <optional>

#include "catkit/base/file.hpp"

namespace catkit {

/// Keeps a descriptor and some address space for the report, as far as they can be had. Hold the CatalogLock.
void reserve_for_report();
/// Call it before the report allocates anything. Hold the CatalogLock.
void release_report_reserve();

/// As write_new_file, but if no descriptor is left it prints the report and the reason on standard error, and
/// returns no path.
std::optional<std::filesystem::path> write_exit_report(const std::filesystem::path& path,
                                                       const TextSource& report);

}  // namespace catkit
