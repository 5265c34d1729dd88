// Why an event set could not be opened.
#pragma once

#include <string>
#include <vector>

#include "catkit/engine.hpp"

namespace catkit::test {

/// "STATUS: message", or "opened".
inline std::string refusal(const std::vector<std::string>& events, const CountOptions& options = {}) {
  try {
    const EventSet set(events, options);
    return "opened";
  } catch (const Refused& refused) {
    return std::string(name_of(refused.status())) + ": " + refused.what();
  }
}

}  // namespace catkit::test
