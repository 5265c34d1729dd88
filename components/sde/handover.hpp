// How software-defined events reach the tool that started their process.
//
// The tool lists the events in a private folder, which the environment names. Each process that makes a
// Library notes there that it has begun, counts the events itself, and adds their values as it exits. A
// folder serves where a descriptor would not, since launchers close those that they do not know. Each process
// that loads catkit leaves an empty file there, so that the tool can tell when one had no way to the folder.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "catkit/base/file.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/components/component.hpp"

namespace catkit::sde {

/// The tool's side. Make it before the command is forked, and keep it until the command's event set is
/// closed. The set's scope must be from_exec. Its values come only at stop().
class Handover : Immovable {
 public:
  explicit Handover(const ScratchFolder& folder);
  ~Handover();

  /// Null if no Handover serves the scope. Hold the CatalogLock.
  static std::unique_ptr<Counters> open(std::span<const EventRequest> events, const Scope& scope);
  /// How many times the scope's processes loaded catkit and could reach the folder.
  static std::size_t loads(const Scope& scope);

 private:
  const ScratchFolder& folder_;
  std::vector<std::string> requests_;
};

/// The command's side. These do nothing unless a tool is waiting.
void begin_handing_over();
/// Call it once the objects that a source uses exist; it is then read, or given up, before they are
/// destroyed.
void hand_over_before_destructors();

/// The sde component, but an event that is removed keeps its count so far.
std::unique_ptr<Component> component_for_handover();

}  // namespace catkit::sde
