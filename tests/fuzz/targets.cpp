// libFuzzer's entry to catkit's parsers; CATKIT_FUZZ names the target. A parser may refuse its input with
// one of catkit's errors. Any other exception, a broken round trip or a long run is a finding.
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/perf/terms.hpp"
#include "catkit/harness/engine/names.hpp"
#include "catkit/harness/formats/export/export.hpp"
#include "catkit/harness/formats/papi_csv.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/kernel/frame.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/recording/csv_export.hpp"
#include "catkit/harness/recording/measurement_table.hpp"
#include "catkit/harness/sources/counters/event_list.hpp"

namespace catkit {
namespace {

const ScratchFolder& folder() {
  static const ScratchFolder scratch;
  return scratch;
}

void require(bool holds, const std::string& evidence) {
  if (holds) return;
  std::fprintf(stderr, "ERROR: a property is broken:\n%s\n", printable(evidence).c_str());
  std::abort();
}

template <typename Work>
void may_refuse(Work work) {
  try {
    work();
  } catch (const Error&) {
  }
}

/// What catkit has written, it must read and write again unchanged.
template <typename Rewrite>
void require_round_trip(const std::string& written, Rewrite rewrite) {
  try {
    const auto again = rewrite(written);
    require(again == written, written + "\nbecame\n" + again);
  } catch (const Error& error) {
    require(false, written + "\nwas refused: " + error.what());
  }
}

void fuzz_formulas(std::string_view text) {
  // Looking a name up is a hundred times slower than the rest, so only marked inputs do it.
  if (text.starts_with('@')) return may_refuse([&] { describe_event(text.substr(1)); });
  const SysfsPmu pmu{.name = "cpu",
                     .format = {{"event", {0, 0xf000000ff}}, {"umask", {0, 0xff00}}, {"ldlat", {1, 0xffff}}}};
  may_refuse([&] { encode_terms(pmu, text); });
  may_refuse([&] { parse_breakpoint(text); });
  for (const auto hyphens : {Formula::Hyphens::join, Formula::Hyphens::subtract}) {
    may_refuse([&] {
      const auto formula = Formula::parse(text, hyphens);
      require_round_trip(formula.text(), [](const auto& written) { return Formula::parse(written).text(); });
      if (const auto terms = formula.terms()) Formula::sum(*terms);
    });
  }
}

void try_exports(const PresetTable& table) {
  require_round_trip(toml_text(with_twins_merged(table)), [](const auto& written) {
    return toml_text(read_table(folder().write("written.toml", written)));
  });
  const auto csv = export_table(table, TableFormat::papi_csv).text;
  for (const auto& finding : parse_papi_csv(csv, "written.csv").findings)
    require(finding.severity != Severity::error, csv + "\nhas the fault: " + finding.message);
  for (const auto format : {TableFormat::likwid, TableFormat::perf_json})
    may_refuse([&] { export_table(table, format); });
}

void fuzz_papi(std::string_view text) { try_exports(parse_table(folder().write("input.csv", text)).table); }

void fuzz_counts(std::string_view text) {
  const auto table = read_measurement_table(folder().write("input.csv", text));
  for (const auto* columns : {&table.quantities, &table.events}) {
    for (const auto& column : *columns) require(column.values.size() == table.kernels.size(), column.name);
  }
}

void fuzz_stored(std::string_view text) {
  if (!text.starts_with('{')) return try_exports(parse_table(folder().write("input.toml", text)).table);
  const auto recording = read_recording(folder().write("input.json", text));
  require_round_trip(json_text(recording), [](const auto& written) {
    return json_text(read_recording(folder().write("written.json", written)));
  });
  fuzz_counts(csv_text(recording));
}

/// A made-up path could name a device, or the whole disk.
bool stays_in_folder(std::string_view text) {
  const auto document = Toml::parse(text, "input");
  for (const auto* key : {"include", "kernels", "quantities"}) {
    for (const auto& path : document.texts_at(key)) {
      if (path.starts_with('/') || path.find("..") != std::string::npos) return false;
    }
  }
  return true;
}

/// Form feeds part the input into a kernel file, a suite and quantities. Nothing is assembled or run.
void fuzz_kernels(std::string_view text) {
  if (!std::filesystem::exists(folder().path() / "include"))
    std::filesystem::create_directory_symlink(data_folder() / "kernels/include", folder().path() / "include");
  auto parts = split(text, '\f');
  if (parts.size() == 1) parts.emplace_back("kernels = 'kernels.toml'\npresets = 'PAPI_TOT_INS'");
  parts.resize(3);
  if (!std::ranges::all_of(parts, stays_in_folder)) return;
  folder().write("kernels.toml", parts[0]);
  folder().write("quantities.toml", parts[2]);
  const std::vector<std::string> names{folder().write("suite.toml", parts[1])};
  const auto suite = read_suites(list_suites(names), {{"sve_bits", 256}});
  for (const auto& kernel : suite.kernels) expect_per_iteration(kernel, suite.quantities);
  if (suite.kernels[0].arch != "ptx") framed_source(suite.kernels[0], "kernel", {});
}

void fuzz_lists(std::string_view text) {
  for (const auto& name : split_event_list(text)) require(!name.empty(), "an empty name");
  for (const auto& event : read_event_list(folder().write("input.txt", text)))
    require(!event.name.empty() && event.where.line > 0, event.name);
}

auto chosen_target() {
  const std::map<std::string, void (*)(std::string_view)> targets{
      {"formulas", fuzz_formulas}, {"papi", fuzz_papi},       {"counts", fuzz_counts},
      {"stored", fuzz_stored},     {"kernels", fuzz_kernels}, {"lists", fuzz_lists}};
  const char* name = std::getenv("CATKIT_FUZZ");
  return targets.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace catkit

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = catkit::chosen_target();
  // libFuzzer's own time limit goes by the wall clock, which says little on a busy machine.
  const itimerval cpu_limit{.it_value = {.tv_sec = 30}};
  std::signal(SIGPROF, [](int) { std::abort(); });
  ::setitimer(ITIMER_PROF, &cpu_limit, nullptr);
  catkit::may_refuse([&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
