// Where a run's files will go.
#pragma once

#include <filesystem>
#include <string>

namespace catkit {

struct OutputFolder {
  std::filesystem::path path;
  std::string note;  ///< for the user, if this is not the usual place
};

/// Makes a folder that takes files: `asked`, or if that is empty, results/`pmu` in the current folder, or
/// failing that one in the user's data folder, or the folder above either. Throws InputError if there is
/// none.
OutputFolder make_output_folder(const std::string& asked, const std::string& pmu = "");

}  // namespace catkit
