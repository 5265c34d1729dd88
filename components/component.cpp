#include "catkit/components/component.hpp"

#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {

void SampledCounters::start() {
  sample(last_);
  zero();
}

void SampledCounters::read(std::span<Value> values) {
  sample(last_);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = last_[i] - zero_[i];
}

std::optional<EventInfo> Component::find(std::string_view name) {
  std::optional<EventInfo> found;
  for (auto& event : events()) {
    if (event.name == name) return std::move(event);
    if (!found && equal_ignoring_case(event.name, name)) found = std::move(event);
  }
  return found;
}

const std::filesystem::path& system_root() {
  static const auto* const root = [] {  // outlives regions in static destructors
    const auto given = setting("CATKIT_SYSROOT");
    // Absolute, since the program may change its directory.
    return new std::filesystem::path(std::filesystem::absolute(given.empty() ? "/" : given));
  }();
  return *root;
}

}  // namespace catkit
