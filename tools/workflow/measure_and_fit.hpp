// Joins measuring to fitting: from a plan to a stored recording, its fits and its preset table.
#pragma once

#include <filesystem>
#include <vector>

#include "catkit/harness/run/source.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

struct RunOutput {
  std::string folder;  ///< empty: results/<pmu>
  bool csv = false;    ///< also write the readings as a CSV table
};

struct FittedRun {
  Recording recording;
  std::vector<Fit> fits;
  bool decided = false;  ///< a preset was decided or, by a source that fits none, something was measured
  std::filesystem::path recording_file;
  std::filesystem::path table_file;  ///< empty if nothing was verified
  std::string note;                  ///< why the files are not in the usual place
};

FittedRun measure_and_fit(Source& source, const RunOutput& output);

}  // namespace catkit
