#include "catkit/tools/workflow/measure_and_fit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/file.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/recording/csv_export.hpp"
#include "catkit/harness/run/run.hpp"
#include "catkit/tools/workflow/destination.hpp"
#include "catkit/validate/fit/fitted_table.hpp"
#include "catkit/validate/observations/judgement.hpp"

namespace catkit {
namespace {

/// Measures merged unit masks as further events. The next fit then uses one only if it holds on every kernel.
bool try_merged_masks(Source& source, Recording& recording, std::span<const Fit> fits) {
  std::vector<std::vector<Term>> formulas;
  for (const auto& fit : fits) {
    if (fit.verdict == Verdict::verified && (!fit.shipped || !fit.shipped->refuted_by.empty()))
      formulas.push_back(fit.terms);
  }
  return source.add_merged_events(formulas, recording);
}

/// Measures again each reading that decides between formulas, once, and fits until there are no more.
std::vector<Fit> fit_on_firm_readings(Source& source, Recording& recording, std::set<Cell>& repeated) {
  constexpr int most_rounds = 4;
  for (int round = 1;; ++round) {
    auto fits = fit_recording(recording);
    std::set<Cell> cells;
    for (const auto& fit : fits) {
      for (const auto& [kernel, event] : fit.deciding) {
        const Cell cell{
            std::ranges::find(recording.kernels, kernel, &RecordedKernel::name) - recording.kernels.begin(),
            std::ranges::find(recording.events, event, &RecordedEvent::name) - recording.events.begin()};
        if (cell.second < recording.events.size() && repeated.insert(cell).second) cells.insert(cell);
      }
    }
    if (cells.empty() || round == most_rounds || interrupted() != 0 ||
        !source.measure_again(cells, recording))
      return fits;
  }
}

/// Nothing if the group had no steady reading: it has shown neither that it stays on the PMU nor what it
/// counts.
std::optional<Recount> recount_of(const Fit& fit, const std::optional<Recording>& together) {
  Recount result{.quantity = fit.quantity, .terms = fit.terms, .together = together.has_value()};
  if (!together) return result;
  const auto observations = observe(*together);
  const auto judgement =
      judge(observations, *find_quantity(observations, fit.quantity), Formula::sum(fit.terms));
  if (judgement.unsettled + judgement.skipped > 0 && judgement.agreed + judgement.missed == 0)
    return std::nullopt;
  result.error = judgement.error;
  result.agrees = judgement.missed == 0;
  return result;
}

/// Counts each verified formula as one group. A miss stands only if it comes twice.
void recount(Source& source, Recording& recording, std::vector<Fit> fits) {
  std::erase_if(fits, [](const Fit& fit) { return fit.verdict != Verdict::verified; });
  for (const bool last : {false, true}) {
    std::vector<std::vector<std::string>> groups;
    groups.reserve(fits.size());
    for (const auto& fit : fits) groups.push_back(Formula::sum(fit.terms).names());
    const auto counted = source.count_together(groups, recording);
    std::vector<Fit> missed;
    for (std::size_t i = 0; i < fits.size() && interrupted() == 0; ++i) {
      const auto result = recount_of(fits[i], counted[i]);
      if (!last && (!result || (result->together && !result->agrees))) {
        missed.push_back(fits[i]);
      } else if (result) {
        recording.recounts.push_back(*result);
      }
    }
    fits = std::move(missed);
  }
}

std::vector<Fit> fit_and_confirm(Source& source, Recording& recording) {
  if (recording.groups.empty() || interrupted() != 0) return fit_recording(recording);
  std::set<Cell> repeated;
  auto fits = fit_on_firm_readings(source, recording, repeated);
  if (try_merged_masks(source, recording, fits)) fits = fit_on_firm_readings(source, recording, repeated);
  recount(source, recording, fits);
  return recording.recounts.empty() ? fits : fit_recording(recording);
}

bool has_counted_reading(const RecordedKernel& kernel) {
  return std::ranges::count(kernel.readings, Status::counted, &Reading::status) > 0;
}

std::string file_name_part(std::string text) {
  std::erase(text, ':');
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '+'; }, '_');
  return text.substr(0, 100);
}

}  // namespace

FittedRun measure_and_fit(Source& source, const RunOutput& output) {
  FittedRun result{run_suite(source)};
  const auto& recording = result.recording;
  result.fits = fit_and_confirm(source, result.recording);
  result.decided = source.fits_presets() ? decides_any(result.fits)
                                         : std::ranges::any_of(recording.kernels, has_counted_reading);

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
