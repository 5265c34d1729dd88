#include "catkit/tools/cat-check/options.hpp"

#include <algorithm>
#include <filesystem>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/export.hpp"
#include "catkit/tools/command/load_options.hpp"

namespace catkit {

void add_check_options(Command& command, CheckOptions& options) {
  command.option("TABLE", options.table, "A preset table: .toml, or PAPI's .csv");
  command.takes(Argument::file);
  command.required();
  command.option("--pmu", options.load.pmu, "Check only this PMU, and take the counts to be from it");
  command.option("--against", options.against,
                 "Judge each preset on this recording or CSV table; may be repeated");
  command.takes(Argument::file);
  command.option("--measure", options.measure, "Judge each preset on this machine's own counters");
  command.option("--suite", options.suites,
                 "With --measure, the suite to run (default: all); may be repeated");
  command.takes(Argument::suite);
  add_load_options(command, options.load);
  command.option("--coverage", options.coverage, "List the standard presets that each PMU lacks");
  command.option("--junit", options.junit, "Write the result to this file as JUnit XML");
  command.takes(Argument::file);
  command.option("--markdown", options.markdown, "Write the result to this file as Markdown");
  command.takes(Argument::file);
  command.option("--baseline", options.baseline, "Accept the findings that this file lists");
  command.takes(Argument::file);
  command.option("--accept", options.accept, "Add the errors found now to the baseline, with this reason");
  command.option("--convert", options.convert,
                 "Write the table as .toml, .csv (PAPI), .json (perf), .txt (a LIKWID group) or FOLDER/ (one "
                 "for each preset)");
  command.takes(Argument::file);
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
    taken.push_back(resolved(output));
  }
}

}  // namespace catkit
