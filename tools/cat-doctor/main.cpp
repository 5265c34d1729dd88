// cat-doctor: why counters do not work here, and what to change.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "catkit/tools/cat-doctor/diagnosis.hpp"
#include "catkit/tools/command/command.hpp"

int main(int argc, char** argv) {
  using namespace catkit;
  Command command("cat-doctor",
                  "Say why counters do not work here, and what to change. It changes nothing itself");
  command.exits({{"0", "Hardware events can be counted"},
                 {"1", "Hardware events cannot be counted"},
                 {"2", "Bad usage"}});
  return command.run(argc, argv, [&] {
    bool works = true;
    std::string text;
    auto checks = nlohmann::ordered_json::array();
    for (const auto& [name, health, finding, remedy] : diagnose()) {
      const auto status = health_names[static_cast<std::size_t>(health)];
      works = works && health != Health::problem;
      checks.push_back({{"name", name}, {"status", status}, {"finding", finding}, {"remedy", remedy}});
      text += fmt::format("{:<8} {:<16} {}\n", status, name, finding);
      if (!remedy.empty()) text += fmt::format("{:<25} -> {}\n", "", remedy);
    }
    if (command.json()) {
      print_json({{"hardware_counters", works}, {"checks", checks}});
    } else {
      print_text(text +
                 (works ? "\nHardware counters work here.\n" : "\nHardware counters do not work here.\n"));
    }
    return works ? exit_ok : exit_wrong;
  });
}
