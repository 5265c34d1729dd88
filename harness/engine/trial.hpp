// Finding out by trial what can be counted here.
#pragma once

#include <string>
#include <vector>

#include "catkit/base/status.hpp"
#include "catkit/components/scope.hpp"

namespace catkit {

struct Trial {
  Status status = Status::counted;
  std::string reason;  ///< empty if it ran

  [[nodiscard]] bool ran() const { return status == Status::counted; }
};

/// Opens the events as one set, and runs it for a moment. Throws InputError for a bad name.
Trial try_events(const std::vector<std::string>& names, const CountOptions& options = {});

inline std::vector<std::string> software_default_events() { return {"task-clock", "page-faults"}; }
/// Those, with instructions, cycles and their ratio where those can be counted.
std::vector<std::string> default_events(const CountOptions& options = {});

}  // namespace catkit
