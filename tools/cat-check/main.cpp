// cat-check: finds the faults in a preset table, and judges its presets on measured counts.
#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "catkit/base/file.hpp"
#include "catkit/base/folder_lock.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/harness/formats/export/export.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tools/cat-check/options.hpp"
#include "catkit/tools/catalogue/catalogue.hpp"
#include "catkit/tools/workflow/measure_table.hpp"
#include "catkit/validate/check/baseline.hpp"
#include "catkit/validate/summary/check_summary.hpp"

namespace catkit {
namespace {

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
