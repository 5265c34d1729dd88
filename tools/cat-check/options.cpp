#include "catkit/tools/cat-check/options.hpp"

#include <algorithm>
#include <filesystem>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/formats/export/export.hpp"
#include "catkit/tools/command/file_options.hpp"
#include "catkit/tools/command/load_options.hpp"

namespace catkit {

void add_check_options(Command& command, CheckOptions& options) {
  add_file_option(command, "TABLE", options.table, "A preset table: .toml, or PAPI's .csv");
  add_file_option(command, "--against", options.against,
                  "Judge each preset on this recording or CSV table; may be repeated");
  command.option("--measure", options.measure, "Judge each preset on this machine's own counters");
  command.option("--suite", options.suites,
                 "With --measure, the suite to run (default: all); may be repeated");
  command.takes(Argument::suite);
  add_load_options(command, options.load, "Check only this PMU, and take the counts to be from it");
  command.option("--coverage", options.coverage, "List the standard presets that each PMU lacks");
  add_file_option(command, "--junit", options.junit, "Write the result to this file as JUnit XML");
  add_file_option(command, "--markdown", options.markdown, "Write the result to this file as Markdown");
  add_file_option(command, "--baseline", options.baseline, "Accept the findings that this file lists");
  command.option("--accept", options.accept, "Add the errors found now to the baseline, with this reason");
  add_file_option(
      command, "--convert", options.convert,
      "Write the table as .toml, .csv (PAPI), .json (perf), .txt (a LIKWID group) or FOLDER/ (one "
      "for each preset)");
}

void validate_options(const CheckOptions& options) {
  const auto& load = options.load;
  if (!options.accept.empty() && (options.baseline.empty() || trim(options.accept).empty()))
    throw InputError("--accept needs a reason, and --baseline FILE");
  if (!options.suites.empty() && !options.measure) throw InputError("--suite needs --measure");
  if (options.against.empty() && !options.measure && (load.relative || load.absolute || !load.ignore.empty()))
    throw InputError("--ignore and the tolerances need --against or --measure");
  if (!options.convert.empty()) format_of(options.convert);

  std::vector<std::filesystem::path> taken;
  const auto resolved = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  for (const auto& inputs : {options.against, options.suites, {options.table, options.baseline}}) {
    for (const auto& input : inputs) {
      if (std::filesystem::is_regular_file(input) || (!input.empty() && input == options.baseline))
        taken.push_back(resolved(input));
    }
  }
  for (const auto& output : {options.convert, options.junit, options.markdown}) {
    if (output.empty() || std::filesystem::is_other(output)) continue;
    if (std::ranges::count(taken, resolved(output)) > 0)
      throw InputError({output}, "this run also reads or writes that file; name another");
    // As when `--junit *.csv` takes the first of two tables for its file.
    const auto extension = lower(std::filesystem::path(output).extension().string());
    if (output != options.convert && (extension == ".csv" || extension == ".toml") &&
        std::filesystem::exists(output))
      throw InputError({output}, "is named like a table, and the report would replace it; name another");
    taken.push_back(resolved(output));
  }
}

}  // namespace catkit
