// A component that reads files. It has only to say which events it finds.
#pragma once

#include <chrono>
#include <set>
#include <unordered_map>

#include "catkit/components/files/file_event.hpp"
#include "catkit/components/files/system_file.hpp"

namespace catkit {

class FileComponent : public Component {
 public:
  /// `name` is the registry's. `if_empty` says why a machine can have no such events.
  FileComponent(std::string name, std::string if_empty)
      : name_(std::move(name)), if_empty_(std::move(if_empty)) {}

  /// Nothing if any of its events opens.
  std::optional<Refused> absence() override;
  std::vector<EventInfo> events() override;
  std::optional<EventInfo> find(std::string_view name) override;
  /// The events cover a device or the machine, whatever the scope.
  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override;

  /// A recent scan, second names included.
  const std::vector<FileEvent>& known();

 protected:
  virtual std::vector<FileEvent> scan() = 0;
  /// Whether this event's opening shows that the component is of use.
  [[nodiscard]] virtual bool is_essential(const FileEvent& event) const { return event.info.formula.empty(); }
  /// The events under their full names. Throws Refused for one that has gone.
  std::vector<FileEvent> resolve(std::span<const EventRequest> events);

 private:
  /// Takes any letter case, and `NAME:raw`.
  std::optional<FileEvent> look_up(std::string_view name);
  std::optional<FileEvent> match_or_raw(std::string_view name);
  [[nodiscard]] const FileEvent* best_match(std::string_view name) const;

  std::string name_;
  std::string if_empty_;
  std::vector<FileEvent> known_;
  std::unordered_map<std::string, std::vector<const FileEvent*>> by_name_;  ///< in lower case
  int scanned_for_ = 0;                                                     ///< the task of the Viewpoint
  std::chrono::steady_clock::time_point good_until_;
};

/// One of PAPI's components, whose events are formulas over those of one of ours.
class PapiNames final : public FileComponent {
 public:
  using Scan = std::vector<FileEvent> (*)();
  PapiNames(std::string name, Component& source, Scan find_events)
      : FileComponent(std::move(name), "this machine has none of its events"),
        source_(source),
        scan_(find_events) {}

  std::optional<Refused> absence() override;

 private:
  std::vector<FileEvent> scan() override { return scan_(); }

  Component& source_;
  Scan scan_;
};

/// The text with `_` for each character that a formula or an event list would take for something else.
std::string plain_name(std::string_view text);
/// `name`, or `name.2` and so on if it is taken. The result is added to `taken`.
std::string unique_name(const std::string& name, std::set<std::string>& taken);
/// The same event under a name that is not listed.
FileEvent second_name(FileEvent event, std::string name);
/// The file's own integer, as `NAME:raw` gives it.
FileEvent unscaled(FileEvent event);

}  // namespace catkit
