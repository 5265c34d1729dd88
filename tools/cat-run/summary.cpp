#include "catkit/tools/cat-run/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

using SummaryJson = nlohmann::ordered_json;

/// The reasons, with all that name missing CPU flags as one.
std::string skipped_tally(const Recording& recording) {
  std::map<std::string, int> counts;
  std::set<std::string> flags;
  int lacking = 0;
  for (const auto& kernel : recording.kernels) {
    if (kernel.status == KernelStatus::skipped) ++(kernel.lacks ? lacking : counts[kernel.reason]);
    if (kernel.lacks) flags.insert(kernel.lacks->begin(), kernel.lacks->end());
  }
  const auto* processor = recording.machine.arch == "ptx" ? "GPU" : "CPU";
  if (lacking > 0) counts[fmt::format("this {} lacks {}", processor, join(texts_of(flags)))] = lacking;
  const auto parts =
      texts_of(counts, [](auto& each) { return fmt::format("{} ({})", each.first, each.second); });
  return parts.empty() ? "" : "Skipped: " + join(parts, "; ") + "\n";
}

/// Why kernels that ran are not confirmed: the first few reasons, each with its kernels.
std::string unconfirmed_tally(const Recording& recording) {
  constexpr std::size_t most_reasons = 5;
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& kernel : recording.kernels) {
    if (kernel.status == KernelStatus::ok && !kernel.confirmed && !kernel.reason.empty() &&
        kernel.time_check != TimeCheck::too_fast)
      names[kernel.reason].push_back(kernel.name);
  }
  std::string text;
  std::size_t shown = 0;
  for (const auto& [reason, kernels] : names) {
    if (shown++ == most_reasons)
      return text + fmt::format("Unconfirmed: --json gives {} more\n",
                                count_of(names.size() - most_reasons, "reason"));
    text += fmt::format("Unconfirmed: {}: {}\n", first_few(kernels), reason);
  }
  return text;
}

/// What the clock says of the kernels that declare misses.
std::string time_tally(const Recording& recording) {
  std::map<TimeCheck, std::vector<std::string>> names;
  const RecordedKernel* example = nullptr;
  for (const auto& kernel : recording.kernels) {
    if (kernel.status != KernelStatus::ok || !kernel.time_check) continue;
    names[*kernel.time_check].push_back(kernel.name);
    if (example == nullptr && kernel.time_check == TimeCheck::too_fast) example = &kernel;
  }
  if (names.empty()) return "";
  auto text = fmt::format("Declared misses: time agrees with those of {}",
                          count_of(names[TimeCheck::agrees].size(), "kernel"));
  if (const auto& untimed = names[TimeCheck::cannot_tell]; !untimed.empty())
    text += fmt::format(", and cannot check those of {}: {}", untimed.size(), first_few(untimed));
  if (example == nullptr) return text + "\n";
  return text + fmt::format("\nUnconfirmed, and left out of verdicts on misses, as too fast: {}\n  {}: {}\n",
                            first_few(names[TimeCheck::too_fast]), example->name, example->reason);
}

std::string kernel_tally(const Recording& recording) {
  const auto count = [&](KernelStatus status) {
    return std::ranges::count(recording.kernels, status, &RecordedKernel::status);
  };
  const auto confirmed = std::ranges::count_if(recording.kernels, [](const auto& kernel) {
    return kernel.status == KernelStatus::ok && kernel.confirmed;
  });
  auto text = fmt::format("Kernels: {} ran, {} of them confirmed by {}", count(KernelStatus::ok), confirmed,
                          recording.machine.arch == "ptx" ? "disassembly" : "trace");
  if (const auto failed = count(KernelStatus::failed); failed > 0) {
    text += fmt::format("; {} {}", failed, recording.interrupted ? "failed or were not reached" : "FAILED");
  }
  return text + "\n" + skipped_tally(recording) + unconfirmed_tally(recording) + time_tally(recording);
}

std::string event_tally(const Recording& recording) {
  if (recording.groups.empty() && recording.dropped.empty()) return "";
  const auto passes = recording.machine.facts.find("passes");  // a GPU's counterpart of groups
  auto text =
      fmt::format("Events: {} recorded in {}", recording.events.size(),
                  passes != recording.machine.facts.end() ? passes->second + " passes"
                                                          : count_of(recording.groups.size(), "group"));
  std::map<Status, int> dropped;
  for (const auto& event : recording.dropped) ++dropped[event.status];
  for (const auto& [status, count] : dropped) {
    text += fmt::format(", {} {}", count, status == Status::counted ? "silent" : name_of(status));
  }
  return text + "\n";
}

/// Which shipped formulas were confirmed or refuted, and which verified ones are new.
std::string shipped_tally(std::span<const Fit> fits) {
  std::map<std::string, std::vector<std::string>> presets;
  for (const auto& fit : fits) {
    if (fit.shipped)
      presets[fmt::format("Shipped formulas {}", name_of(fit.shipped->outcome))].push_back(label_of(fit));
    if (fit.verdict == Verdict::verified && (!fit.shipped || !fit.shipped->refuted_by.empty()))
      presets["Verified formulas that are new"].push_back(label_of(fit));
  }
  std::string text;
  for (const auto& [heading, names] : presets) text += fmt::format("{}: {}\n", heading, join(names));
  return text.empty() ? text : "\n" + text;
}

/// The distinct values of one field, in order of appearance.
std::vector<std::string> headings(std::span<const Characteristic> cells, std::string Characteristic::*field) {
  std::vector<std::string> found;
  for (const auto& cell : cells) {
    if (std::ranges::count(found, cell.*field) == 0) found.push_back(cell.*field);
  }
  return found;
}

std::string value_text(const Characteristic& cell) {
  if (!cell.digits) return fmt::format("{:.{}f}", cell.value, cell.value < 1000 ? 1 : 0);
  return fmt::format("{}", parse_number(fmt::format("{:.{}g}", cell.value, *cell.digits)).value_or(0));
}

std::string characteristics_text(std::span<const Characteristic> all) {
  std::string text;
  for (const auto& title : headings(all, &Characteristic::title)) {
    std::vector cells(all.begin(), all.end());
    std::erase_if(cells, [&](const auto& cell) { return cell.title != title; });
    const auto columns = headings(cells, &Characteristic::column);
    const auto width = [](const std::string& column) { return std::max<std::size_t>(column.size(), 7); };
    const auto rows = headings(cells, &Characteristic::row);
    std::size_t left = title.size();
    for (const auto& row : rows) left = std::max(left, row.size() + 2);
    text += fmt::format("\n{:<{}}", title, left);
    for (const auto& column : columns) text += fmt::format("  {:>{}}", column, width(column));
    for (const auto& row : rows) {
      text += fmt::format("\n  {:<{}}", row, left - 2);
      for (const auto& column : columns) {
        const auto cell = std::ranges::find_if(
            cells, [&](const auto& each) { return each.row == row && each.column == column; });
        text += fmt::format("  {:>{}}", cell == cells.end() ? "-" : value_text(*cell), width(column));
      }
    }
    text += "\n";
  }
  return text;
}

std::string shell_quoted(const std::string& text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-+").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// What is worth knowing about the machine, but casts no doubt on a verdict.
std::vector<std::string> notes_of(const Recording& recording) {
  std::vector<std::string> notes;
  for (const auto& [name, fact] : recording.machine.facts) {
    if (name.starts_with("note_")) notes.push_back(fact);
  }
  return notes;
}

/// The runs on one core share one latency scan of its caches.
void add_once(SummaryJson& list, const SummaryJson& entry) {
  if (std::find(list.begin(), list.end(), entry) == list.end()) list.push_back(entry);
}

SummaryJson files_json(const FittedRun& run) {
  return {{"source", name_of(run.recording.source)},
          {"pmu", run.recording.pmu},
          {"recording", run.recording_file},
          {"table", run.table_file.empty() ? SummaryJson() : SummaryJson(run.table_file)},
          {"caveats", run.recording.caveats},
          {"notes", notes_of(run.recording)}};
}

}  // namespace

std::string summary_text(const FittedRun& run) {
  const auto& recording = run.recording;
  const auto& machine = recording.machine;
  auto text =
      fmt::format("Suite {} on {} ({}{}), PMU \"{}\"\n", recording.suite, machine.cpu_name, machine.cpu_id,
                  machine.hypervisor.empty() ? "" : ", under " + machine.hypervisor, recording.pmu);
  text += kernel_tally(recording) + event_tally(recording);
  for (const auto& caveat : recording.caveats) text += "Note: " + caveat + "\n";
  for (const auto& note : notes_of(recording)) text += "Note: " + note + "\n";
  if (!run.fits.empty()) text += "\n" + fits_text(run.fits);
  if (recording.shipped) text += shipped_tally(run.fits);
  text += characteristics_text(recording.characteristics);
  text += fmt::format("\nRecording: {}\n", run.recording_file.string());
  text += fmt::format("For a page with plots: cat-report {}\n", shell_quoted(run.recording_file));
  if (recording.interrupted) {
    text += fmt::format("Interrupted. To go on, run the same command with --resume {}\n",
                        shell_quoted(run.recording_file));
  }
  if (run.table_file.empty()) return text;
  if (recording.groups.empty())
    return text + fmt::format("Table: {} (of the stand-in, not of this CPU)\n", run.table_file.string());
  return text + fmt::format("To use the table: export CATKIT_PRESETS={}\n",
                            shell_quoted(std::filesystem::absolute(run.table_file)));
}

SummaryJson summary_json(std::span<const FittedRun> runs) {
  auto document = files_json(runs.front());
  for (const auto* key : {"fits", "groups", "kernels", "caches", "characteristics", "runs"})
    document[key] = SummaryJson::array();
  for (const auto& run : runs) {
    const auto& recording = run.recording;
    document["runs"].push_back(files_json(run));
    for (auto& fit : fits_json(run.fits)) {
      fit["source"] = name_of(recording.source);
      fit["pmu"] = recording.pmu;
      document["fits"].push_back(fit);
    }
    for (const auto& group : recording.groups) document["groups"].push_back(group);
    for (const auto& kernel : recording.kernels) {
      document["kernels"].push_back({{"name", kernel.name},
                                     {"status", name_of(kernel.status)},
                                     {"confirmed", kernel.confirmed},
                                     {"reason", kernel.reason}});
      if (kernel.time_check)
        document["kernels"].back()["time_check"] =
            time_check_names[static_cast<std::size_t>(*kernel.time_check)];
    }
    for (const auto& cache : recording.caches) {
      add_once(
          document["caches"],
          {{"level", cache.level}, {"bytes", std::llround(cache.bytes)}, {"latency_ns", cache.latency_ns}});
    }
    for (const auto& cell : recording.characteristics) {
      add_once(document["characteristics"],
               {{"title", cell.title}, {"row", cell.row}, {"column", cell.column}, {"value", cell.value}});
    }
  }
  return document;
}

}  // namespace catkit
