// cat-events: components, native events and presets, and whether each really counts here.
#include <nlohmann/json.hpp>

#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/tools/cat-events/listing.hpp"
#include "catkit/tools/command/command.hpp"

int main(int argc, char** argv) {
  using namespace catkit;
  SurveyRequest request;
  std::vector<std::string> described;
  std::vector<std::string> with;
  bool components = false;
  bool topology = false;
  bool presets = false;
  bool natives = false;
  bool detail = false;
  Command command(
      "cat-events",
      "List components, presets and native events. \"Available\" means that it was opened and it ran");
  command.option("WORD", request.search, "List only events with all of these in their name or description");
  command.option("--components", components, "List the components");
  command.option("--topology", topology, "Show the CPUs, core types, caches, NUMA nodes and GPUs");
  command.option("--presets", presets, "List the presets and rates");
  command.option("--native", natives, "List the native events");
  command.option("-c,--component", request.component, "List only this component and its events");
  command.option("-a,--available", request.only_available, "List only what counts here");
  command.option("-e,--events", described, "Describe these events, presets or formulas in full");
  command.option("--with", with, "List only what can be counted together with these events");
  command.option("--pmu", request.libpfm_table,
                 "List one of libpfm4's tables, for any machine, without trying it");
  command.option(
      "--chip", request.chip,
      "List the metrics of an NVIDIA chip such as GH100, with no GPU; with -e, count their passes");
  command.option("-d,--detail", detail, "Show encodings, formulas, evidence and reasons");

  command.exits({{"0", "The list was printed, whether or not anything in it counts here"},
                 {"2", "Bad usage or input"}});
  return command.run(argc, argv, [&] {
    request.names = split_event_lists(described);
    request.with = split_event_lists(with);
    if (!described.empty() && request.names.empty()) throw InputError("--events names no event");
    const bool everything = !components && !topology && !presets && !natives;
    request.presets = presets || everything;
    request.natives = natives || everything;
    request.only_available = request.only_available || !with.empty();
    if (topology) host_topology();  // so that its absence is an error
    const auto survey = survey_events(request);
    const bool narrowed = !request.search.empty() || !described.empty() || !with.empty() ||
                          !request.libpfm_table.empty() || !request.chip.empty();
    if (command.json()) {
      print_json(survey_json(survey));
    } else {
      if (components || (everything && !narrowed)) print_text(components_text(survey));
      if (topology || (everything && !narrowed && survey.topology))
        print_text(topology_text(host_topology()));
      print_text(events_text(survey, detail || !described.empty()));
    }
    if (narrowed && survey.presets.empty() && survey.natives.empty())
      print_message("cat-events: nothing matches");
    return exit_ok;
  });
}
