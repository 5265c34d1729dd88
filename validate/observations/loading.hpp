// Reading one file of either kind by itself, for callers that must not merge it with others.
#pragma once

#include <set>
#include <string>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

using KernelNames = std::set<std::string>;

struct LoadedFile {
  Observations observations;
  Recording recording;  ///< empty for a CSV table
};

/// If `options` leaves kernels out, adds to `seen` the name of every kernel in the file. Throws InputError.
LoadedFile load_file(const std::string& path, const LoadOptions& options, KernelNames& seen);

/// Throws InputError if `options` leaves out a kernel that is not in `seen`.
void check_ignored(const LoadOptions& options, const KernelNames& seen);

}  // namespace catkit
