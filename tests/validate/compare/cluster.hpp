// A folder of made-up nodes for tests to alter, and cat-report run on it.
#pragma once

#include "catkit/base/text.hpp"
#include "catkit/tests/support/commands.hpp"
#include "catkit/tests/validate/compare/made_up_node.hpp"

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

/// By node, its reasons on lines.
inline std::map<std::string, std::string> odd_in(const Json& report) {
  std::map<std::string, std::string> odd;
  for (const auto& each : report["odd"])
    odd[each["name"]] = join(each["reasons"].get<std::vector<std::string>>(), "\n");
  return odd;
}

/// The subjects of the differences with that standing.
inline std::vector<std::string> subjects(const Json& report, const std::string& standing) {
  std::vector<std::string> found;
  for (const auto& each : report["differences"]) {
    if (each["standing"] == standing) found.push_back(each["subject"]);
  }
  return found;
}

}  // namespace catkit::test
