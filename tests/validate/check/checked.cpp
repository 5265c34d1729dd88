#include "catkit/tests/validate/check/checked.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"

namespace catkit::test {

std::vector<std::string> Checked::findings() const {
  std::vector<std::string> lines;
  for (const auto& finding : json.at("findings")) {
    auto line = fmt::format("{} {} {} {}", finding.value("severity", ""), finding.value("rule", ""),
                            finding.value("preset", ""), finding.value("line", -1));
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
  return lines;
}

std::string Checked::messages() const {
  std::string text;
  for (const auto& finding : json.at("findings")) text += finding.value("message", "") + "\n";
  return text;
}

Json Checked::verdict(const std::string& preset) const {
  for (const auto& verdict : json.at("verdicts")) {
    if (verdict.at("preset") == preset) return verdict;
  }
  throw std::runtime_error("no verdict on " + preset + " in " + json.dump());
}

Checked check_file(const std::filesystem::path& table, std::vector<std::string> options) {
  options.insert(options.begin(), {"cat-check", table, "--json"});
  const auto result = run_tool(options);
  return {result.status, json_of(result)};
}

Checked check_text(const std::string& text, const std::vector<std::string>& options,
                   const std::string& name) {
  const ScratchFolder folder;
  return check_file(folder.write(name, text), options);
}

std::pair<std::string, std::string> converted(const std::string& text, const std::string& input,
                                              const std::string& output) {
  const ScratchFolder folder;
  const auto checked = check_text(text, {"--convert", folder.path() / output}, input);
  return {read_file(folder.path() / output),
          join(checked.json.at("notes").get<std::vector<std::string>>(), "\n")};
}

}  // namespace catkit::test
