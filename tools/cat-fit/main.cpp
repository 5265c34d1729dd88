// cat-fit: presets from recordings or CSV tables.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "catkit/base/text.hpp"
#include "catkit/tools/cat-fit/output.hpp"
#include "catkit/tools/command/file_options.hpp"
#include "catkit/tools/command/load_options.hpp"
#include "catkit/validate/fit/fitted_table.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

struct FitRequest {
  std::vector<std::string> inputs;
  LoadOptions load;
  std::vector<std::string> quantities;
  std::string output;
  bool approximate = false;
  bool explain = false;
};

std::vector<Observations> load_request(const FitRequest& request) {
  auto all = load_observations(request.inputs, request.load);
  std::vector<std::string> valid;
  if (const auto& pmu = request.load.pmu; !pmu.empty()) {
    for (const auto& observations : all) valid.push_back(observations.pmu);
    std::erase_if(all, [&](const Observations& each) { return !equal_ignoring_case(each.pmu, pmu); });
    if (all.empty())
      throw InputError(fmt::format("no input is from the PMU \"{}\"{}", pmu, suggestion(pmu, valid)));
  }
  if (request.quantities.empty()) return all;
  valid.clear();
  std::vector<std::string> unmatched = request.quantities;
  for (auto& observations : all) {
    for (auto& quantity : observations.quantities) {
      const auto means_it = [&](const std::string& name) {
        return find_quantity(observations, name) == &quantity;
      };
      quantity.requested = quantity.requested && std::ranges::any_of(request.quantities, means_it);
      if (quantity.requested) std::erase_if(unmatched, means_it);
      valid.push_back(quantity.name);
    }
  }
  if (unmatched.empty()) return all;
  std::erase(valid, unmatched[0]);
  throw InputError(
      fmt::format("no input was measured for \"{}\"{}", unmatched[0], suggestion(unmatched[0], valid)));
}

std::string heading_of(const Observations& observations) {
  std::vector<std::string> facts{fmt::format("source {}", name_of(observations.source))};
  const auto& machine = observations.machine;
  if (!machine.core_type.empty()) facts.push_back(machine.core_type);
  if (!machine.hypervisor.empty()) facts.push_back("under " + machine.hypervisor);
  for (const auto& [name, value] : machine.conditions) facts.push_back(name + " " + value);
  return fmt::format("{} ({}): {} kernels and {} events from {}\n", observations.pmu, join(facts),
                     observations.kernels.size(), observations.events.size(), join(observations.files));
}

/// Each item says where it is from, since one document can hold several PMUs.
void add_items(nlohmann::ordered_json& list, nlohmann::ordered_json items, const Observations& observations) {
  for (auto& item : items) {
    item["source"] = name_of(observations.source);
    item["pmu"] = observations.pmu;
    item["core_type"] = observations.machine.core_type;
    list.push_back(std::move(item));
  }
}

int run_fit(const FitRequest& request, bool json) {
  if (!request.output.empty()) require_updatable(request.output, request.inputs);
  const auto all = load_request(request);
  nlohmann::ordered_json document;
  const bool one_source = std::ranges::count(all, all[0].source, &Observations::source) == std::ssize(all);
  document["source"] = one_source ? name_of(all[0].source) : "mixed";
  document["fits"] = nlohmann::ordered_json::array();
  if (request.explain) document["events"] = nlohmann::ordered_json::array();
  std::vector<std::string> pages;
  std::vector<PresetTable> fitted;
  bool decided = false;
  for (const auto& observations : all) {
    const auto fits = fit_observations(observations);
    decided |= decides_any(fits);
    fitted.push_back(
        fitted_table(observations, fits, request.approximate ? Evidence::approximate : Evidence::measured));
    add_items(document["fits"], fits_json(fits), observations);
    pages.push_back(heading_of(observations) + fits_text(fits, FitDetail::full));
    if (!request.explain) continue;
    const auto explanations = explain_events(observations, fits, request.load);
    decided |= std::ranges::any_of(explanations, [](const Explanation& each) { return !each.terms.empty(); });
    add_items(document["events"], explanations_json(explanations), observations);
    pages.push_back(explanations_text(explanations));
  }
  if (!json) print_text(join(pages, "\n"));
  if (!request.output.empty()) write_presets(request.output, fitted, all);
  if (json) print_json(document);
  return decided ? exit_ok : exit_undecided;
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  catkit::Command command("cat-fit", "Find presets in recordings or CSV tables of counts.");
  catkit::FitRequest request;
  catkit::add_file_option(command, "INPUT", request.inputs, "Recordings (.json) or tables of counts (.csv)");
  catkit::add_file_option(
      command, "-o,--output", request.output,
      "The table to write or update: .toml, .csv (PAPI), .json (perf), .txt or FOLDER/ (LIKWID)");
  command.option("--approximate", request.approximate, "Let approximate formulas enter the table too");
  command.option("--explain", request.explain, "Also say what each native event counts");
  command.option("-q,--quantity", request.quantities, "Fit only this quantity or preset; may be repeated");
  catkit::add_load_options(command, request.load,
                           "The PMU that CSV tables are from; leaves out recordings of any other");
  command.exits({{"0", "At least one quantity was decided"},
                 {"2", "Bad usage or input, or a file cannot be written"},
                 {"3", "Every quantity is undetermined"}});
  return command.run(argc, argv, [&] { return catkit::run_fit(request, command.json()); });
}
