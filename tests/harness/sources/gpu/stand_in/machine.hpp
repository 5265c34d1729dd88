// The pretended machine behind the stand-in libraries, which tests describe in the environment.
#pragma once

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

inline std::vector<std::string> listed(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream stream(text != nullptr ? text : "");
  std::vector<std::string> items;
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

inline long setting(const char* variable) {
  const auto items = listed(variable);
  return items.empty() ? 0 : std::stol(items[0]);
}

/// In the management libraries' order, each "good", "old", "denied" or "lost". CUDA lists them backwards.
inline std::vector<std::string> gpus() { return listed("STAND_IN_GPUS"); }

}  // namespace stand_in
