#include "catkit/tools/cat-run/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/file.hpp"
#include "catkit/harness/recording/csv_export.hpp"
#include "catkit/harness/run/candidates.hpp"
#include "catkit/harness/run/isolation.hpp"
#include "catkit/harness/run/sweep.hpp"
#include "catkit/harness/run/unit_masks.hpp"
#include "catkit/tools/cat-run/destination.hpp"
#include "catkit/validate/fit/fitted_table.hpp"
#include "catkit/validate/fit/judgement.hpp"

namespace catkit {
namespace {

/// Measures the merged masks as further events. The next fit then uses one only if it holds on every kernel.
bool try_merged_masks(Run& run, std::span<const Fit> fits) {
  Candidates merged;
  for (const auto& fit : fits) {
    if (fit.verdict != Verdict::verified) continue;
    for (const auto& event : merged_unit_masks(fit.terms, run.recording.events)) {
      if (std::ranges::count(merged.named, event.encoding, &RecordedEvent::encoding) == 0)
        merged.named.push_back(with_valid_name(event));
    }
  }
  if (!merged.named.empty()) sweep(run, merged);
  return !merged.named.empty();
}

void add_recount(Run& run, const Fit& fit, const std::optional<Recording>& together) {
  const auto formula = Formula::sum(fit.terms);
  Recount result{.quantity = fit.quantity, .terms = fit.terms, .together = together.has_value()};
  if (together) {
    const auto observations = observe(*together);
    const auto judgement = judge(observations, *find_quantity(observations, fit.quantity), formula);
    // With no steady reading, the group has shown neither that it stays on the PMU nor what it counts.
    if (judgement.unsettled > 0 && judgement.agreed + judgement.missed == 0) return;
    result.error = judgement.error;
    result.agrees = judgement.missed == 0;
  }
  if (interrupted() == 0) run.recording.recounts.push_back(std::move(result));
}

std::vector<Fit> fit_and_confirm(Run& run) {
  auto fits = fit_recording(run.recording);
  if (run.recording.groups.empty() || interrupted() != 0) return fits;
  // The bits that hold an x86 unit mask are part of the event number on Arm.
  const bool has_masks = run.recording.machine.arch == "x86_64" && run.plan.events.empty();
  if (has_masks && try_merged_masks(run, fits)) fits = fit_recording(run.recording);
  std::vector<const Fit*> verified;
  std::vector<std::vector<std::string>> groups;
  for (const auto& fit : fits) {
    if (fit.verdict != Verdict::verified) continue;
    verified.push_back(&fit);
    groups.push_back(Formula::sum(fit.terms).names());
  }
  const auto counted = count_together(run, groups);
  for (std::size_t i = 0; i < verified.size(); ++i) add_recount(run, *verified[i], counted[i]);
  return run.recording.recounts.empty() ? fits : fit_recording(run.recording);
}

std::string file_name_part(std::string text) {
  std::erase(text, ':');
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '+'; }, '_');
  return text.substr(0, 100);
}

}  // namespace

FittedRun measure_and_fit(const RunPlan& plan, const RunOptions& options, const RunOutput& output) {
  make_output_folder(output.folder);  // fail before measuring
  auto run = run_suite(plan, options);
  auto fits = fit_and_confirm(run);
  FittedRun result{plan, std::move(run.recording), std::move(fits)};
  const auto& recording = result.recording;

  const auto [folder, note] = make_output_folder(output.folder, file_name_part(recording.pmu));
  result.note = note;
  const auto name = fmt::format("{}-{}-{}.json", file_name_part(recording.suite),
                                file_name_part(recording.started), file_name_part(recording.machine.host));
  result.recording_file = write_new_file(folder / name, json_text(recording));
  const auto beside = [&](const char* extension) {
    return std::filesystem::path(result.recording_file).replace_extension(extension);
  };
  const auto table = fitted_table(recording, result.recording_file.filename(), result.fits);
  if (!table.pmus.empty()) result.table_file = write_new_file(beside(".toml"), toml_text(table));
  if (output.csv) write_new_file(beside(".csv"), csv_text(recording));
  return result;
}

}  // namespace catkit
