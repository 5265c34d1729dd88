// cat-check: finds the faults in a preset table, and judges its presets on measured counts.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/folder_lock.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/harness/formats/export/export.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tools/catalogue/catalogue.hpp"
#include "catkit/tools/command/command.hpp"
#include "catkit/tools/command/file_options.hpp"
#include "catkit/tools/command/load_options.hpp"
#include "catkit/tools/workflow/measure_table.hpp"
#include "catkit/validate/check/baseline.hpp"
#include "catkit/validate/observations/observations.hpp"
#include "catkit/validate/summary/check_summary.hpp"

namespace catkit {
namespace {

struct CheckOptions {
  std::string table;
  std::vector<std::string> against;
  bool measure = false;
  std::vector<std::string> suites;
  LoadOptions load;
  bool coverage = false;
  std::string junit;
  std::string markdown;
  std::string baseline;
  std::string accept;  ///< the reason for which today's errors are added to the baseline
  std::string convert;
};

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

/// Throws InputError for options that contradict each other, or an output that would replace an input.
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

void use_baseline(const CheckOptions& options, Check& check) {
  if (options.accept.empty()) return apply_baseline(options.baseline, options.load.pmu, check);
  const FolderLock lock(options.baseline);
  const bool fresh = !std::filesystem::exists(options.baseline);
  auto known = check;
  if (!fresh) apply_baseline(options.baseline, options.load.pmu, known);
  const auto before =
      fresh ? "# The findings of cat-check that are known and accepted.\n" : read_file(options.baseline);
  const auto text = before + baseline_text(known, options.accept);
  Toml::parse(text, options.baseline);  // entries cannot follow an inline `accept = [...]`
  write_file(options.baseline, text);
  apply_baseline(options.baseline, options.load.pmu, check);
}

void convert(const CheckOptions& options, const ParsedTable& parsed, const EventCatalogue& catalogue,
             Check& check) {
  for (const auto& group : grouped(parsed.unread))
    check.notes.push_back(group.first.where.text() + " cannot be read, and is left out of " +
                          options.convert);
  const FolderLock lock(options.convert);
  const auto notes = write_table(with_twins_merged(parsed.table), options.convert, catalogue);
  check.notes.insert(check.notes.end(), notes.begin(), notes.end());
}

void announce(const RunPlan& plan) {
  print_message(
      fmt::format("counting {} events on CPU {} ({})", plan.events.size(), plan.cpu, name_of(plan.source)));
}

int run_check(const CheckOptions& options, bool json) {
  validate_options(options);
  auto parsed = parse_table(options.table);
  if (!options.load.pmu.empty()) keep_pmu(parsed, options.load.pmu);
  CheckInput input{.catalogue = catalogue_for(parsed.table), .pmu_chosen = !options.load.pmu.empty()};
  if (!options.against.empty()) input.observations = load_observations(options.against, options.load);
  if (options.measure)
    measure_table(parsed.table, {options.table, options.suites, options.load, announce}, input);

  auto check = check_table(options.table, parsed, input);
  if (!options.baseline.empty()) use_baseline(options, check);
  if (!options.convert.empty()) convert(options, parsed, input.catalogue, check);
  if (!options.junit.empty()) write_file(options.junit, check_junit(check));
  if (!options.markdown.empty()) write_file(options.markdown, check_markdown(check));
  if (json) {
    print_json(check_json(check));
  } else {
    print_text(check_text(check, options.coverage));
  }
  return check.failed() ? exit_wrong : check.decided() ? exit_ok : exit_undecided;
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  catkit::Command command("cat-check",
                          "Check a preset table, with or without counters. "
                          "With --measure a suite's kernels, which are code, run with your rights: name only "
                          "suites that you trust.");
  catkit::CheckOptions options;
  catkit::add_check_options(command, options);
  command.exits({{"0", "No error; there may be warnings, unchecked PMUs and undecided presets"},
                 {"1", "An error that the baseline does not accept, such as a wrong preset"},
                 {"2", "Bad usage, or a file cannot be read or written"},
                 {"3", "No error, but nothing could be measured or decided"}});
  return command.run(argc, argv, [&] { return catkit::run_check(options, command.json()); });
}
