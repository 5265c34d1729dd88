// A folder of made-up nodes for tests to alter, and cat-report run on it.
#pragma once

#include "catkit/tests/report/made_up_node.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

class MadeUpCluster {
 public:
  explicit MadeUpCluster(int count, int first = 0, int other_events = 4) {
    for (int i = 0; i < count; ++i) nodes.emplace_back(first + i, other_events);
  }

  ProgramResult run(std::vector<std::string> arguments = {}) {
    for (std::size_t i = 0; i < nodes.size(); ++i)
      folder.write(fmt::format("in/{}.json", i), json_text(nodes[i].recording));
    arguments.insert(arguments.begin(), {"cat-report", folder.path() / "in", "-o", page()});
    return run_tool(arguments);
  }

  /// The JSON document, with the exit status as "status".
  Json report() {
    const auto result = run({"--json"});
    auto json = json_of(result);
    json["status"] = result.status;
    return json;
  }

  [[nodiscard]] std::filesystem::path page() const { return folder.path() / "page.html"; }

  std::vector<MadeUpNode> nodes;
  ScratchFolder folder;
};

}  // namespace catkit::test
