// Lists of events, as users keep them for catkit, CAT and Spatter.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "catkit/base/error.hpp"

namespace catkit {

struct ListedEvent {
  std::string name;
  int masks = 0;  ///< if not 0, every combination of this many of the event's unit masks is meant
  Location where;
};

/// Reads names, one or more to a line; CAT's `NAME K` lines; or Spatter's count followed by `NAME 0xCODE`
/// lines.
std::vector<ListedEvent> read_event_list(const std::filesystem::path& path);

}  // namespace catkit
