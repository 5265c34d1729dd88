// Running commands, and tests themselves, on a simulated PMU.
#pragma once

#include <map>

#include "catkit/base/text.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {

/// `machine` is the options and the model, as for scripts/on-pmu.
inline std::vector<std::string> on_pmu(const std::string& machine,
                                       const std::vector<std::string>& command = {}) {
  std::vector<std::string> arguments{build_path("test-bin/on-pmu")};
  for (const auto word : words(machine)) arguments.emplace_back(word);
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

inline std::string name_of_fit(const Json& fit) {
  return fit[fit["preset"].is_null() ? "quantity" : "preset"];
}

/// One `cat-run` that must succeed.
struct SimulatedRun {
  SimulatedRun(const std::string& machine, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"cat-run", "--json", "-o", folder.path()});
    const auto result = run_program(on_pmu(machine, arguments));
    EXPECT_EQ(result.status, 0) << result.err;
    document = json_of(result);
    recording = read_recording(document["recording"].get<std::string>());
  }

  [[nodiscard]] Json fit(const std::string& preset) const {
    return entry_named(document["fits"], preset, "preset");
  }

  /// Weights by the encoding of each event, so that names do not matter.
  using Formulas = std::map<std::string, std::map<std::string, double>>;
  [[nodiscard]] Formulas verified(std::size_t run = 0) const {
    const auto& files = document["runs"].at(run);
    const auto events = read_recording(files["recording"].get<std::string>()).events;
    Formulas formulas;
    for (const auto& each : document["fits"]) {
      if (each["verdict"] != "verified" || each["pmu"] != files["pmu"]) continue;
      for (const auto& [name, weight] : each["terms"].items())
        formulas[name_of_fit(each)][std::ranges::find(events, name, &RecordedEvent::name)->encoding] = weight;
    }
    return formulas;
  }

  ScratchFolder folder;
  Json document;
  Recording recording;
};

}  // namespace catkit::test

#define ON_PMU(machine) \
  if (::catkit::test::ran_again_in(::catkit::test::on_pmu(machine))) return
