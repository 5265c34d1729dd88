// The components that catkit has, and which of them an event's name belongs to.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "catkit/components/component.hpp"

namespace catkit {

struct RegisteredComponent {
  std::string_view name;
  std::string_view description;
  Component& (*get)();      ///< makes it on the first call; hold the CatalogLock while using it
  bool bare_names = false;  ///< its events are also found with no prefix, as in PAPI 7.2 and before

  /// The name of one of its events as users write it.
  [[nodiscard]] std::string full_name(std::string_view event) const;
  [[nodiscard]] bool is_perf() const;
};

/// The first is perf, whose events need no prefix.
std::span<const RegisteredComponent> components();

/// Throws UnknownEvent.
const RegisteredComponent& find_component(std::string_view name);

struct ComponentEvent {
  const RegisteredComponent* component;
  std::string_view name;
};
/// Splits `component:::event`. Throws UnknownEvent if there is no such component.
ComponentEvent split_prefix(std::string_view name);

}  // namespace catkit
