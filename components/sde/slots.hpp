// The process's table of software-defined events, where the libraries that register a name meet its readers.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catkit/base/lifetime.hpp"
#include "catkit/components/sde/library.hpp"

namespace catkit::sde {

/// Guards the table, and is held while a source is read, so that none is removed in mid-read. A thread that
/// holds it may take sample_mutex, but not the CatalogLock. A fork splits neither.
extern std::mutex table_mutex;
/// Recording takes only this one, and so never waits for a callback.
extern std::mutex sample_mutex;

/// What a library has registered: numbers to read, a recorder, or a group.
struct Source {
  const Library* owner = nullptr;
  EventKind kind = EventKind::counter;
  AtExit at_exit = AtExit::readable;
  std::function<Value()> read;
  std::shared_ptr<Slot*> recorder;  ///< points back to the slot, under sample_mutex
  std::vector<std::string> members;
  EventKind across = EventKind::sum;
  std::string description;
};

class Watch;

/// It exists while its name is registered or watched.
struct Slot {
  std::optional<Source> source;
  std::vector<Watch*> watches;  ///< changed under both mutexes
};

using Slots = std::map<std::string, Slot, std::less<>>;
Slots& slots();
/// Null unless the name is registered.
Source* source_of(std::string_view name);
void drop_if_unused(Slots::iterator slot);

/// One reader's count of one name, which may be registered and removed at any time. Hold table_mutex, except
/// for take().
class Watch : Immovable {
 public:
  /// What removing an event does to a count in progress.
  enum class Removal : std::uint8_t { spoils, ends };

  /// `statistic` is taken of a recorder's samples; with EventKind::counter they are counted.
  Watch(const std::string& name, EventKind statistic, Removal removal);
  ~Watch();

  /// As those of Counters.
  void start();
  Value read();
  void zero();
  void stop();

  /// The source has just been registered, has gained a member, or is about to be removed.
  void follow();
  void add_member(const std::string& name);
  void let_go();
  /// Under sample_mutex.
  void take(const Value& sample);
  /// The process is exiting: lets go of a source that will not last.
  void let_go_at_exit();

 private:
  [[nodiscard]] Source* source() const { return slot_->second.source ? &*slot_->second.source : nullptr; }
  [[nodiscard]] Value nothing_yet() const;
  void add_unread(const Value& value) { unread_ = unread_ ? *unread_ + value : value; }
  void spoil();

  Slots::iterator slot_;
  EventKind statistic_;
  Removal removal_;
  bool running_ = false;
  bool following_ = false;
  Value settled_;  ///< what is counted already: a recorder's samples, and sources that have been removed
  std::optional<Value> unread_;  ///< joins settled_ at the next read; under sample_mutex
  Value zero_;
  Value last_;
  std::list<Watch> members_;
};

}  // namespace catkit::sde
