// An event set as PAPI sees it: a handle, codes in place of names, and values as long long.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/papi/library.hpp"
#include "catkit/harness/papi/sde_values.hpp"
#include "catkit/harness/papi/threads.hpp"

namespace catkit::papi {

/// How an event's values become whole numbers.
struct Form {
  std::string unit;
  double factor = 1;
  /// A real value is handed over as the bits of its double, and a recorder's samples by their address.
  bool software_defined = false;
};
Form form_of(const Event& event);

/// What stands in the place of a count that was not taken.
inline constexpr long long not_counted = -1;

struct Member {
  int code = 0;
  Form form;
  int sampling = 0;  ///< PAPI_OVERFLOWING or PAPI_PROFILING
  /// For a statistic, what PAPI_accum has taken since the set was started or reset.
  Value accumulated = Value::of_integer(0);
  std::uint64_t resets_seen = 0;  ///< of a library's own counter, when counting last went on from zero
  SdeReading at_stop;
};

struct Set;
int store_converted(const Set& set, const Value* values, long long* out) noexcept;

struct Set {
  /// Throws, and then leaves the set as it was.
  void add(int code);
  void assign(int index);
  /// Call it before any change to the events, which opens them anew for the calling thread, or fails.
  void prepare_to_open() {
    counted = false;
    if (opener != thread_serial()) opener = 0;
  }
  /// Makes such a change to how the events are counted. They exist, so a refusal is of the change itself.
  void reconfigure(const std::function<void()>& change);
  [[nodiscard]] std::size_t position_of(int code) const;
  void require_stopped() const { require(!events.running(), PAPI_EISRUN, "stop the event set first"); }
  void require_assigned() const {
    require(component >= 0, PAPI_ENOCMP, "add an event, or call PAPI_assign_eventset_component, first");
  }

  /// Returns PAPI_ECLOST if any value has no number.
  int store(std::span<const Value> values, long long* out) const { return storer(*this, values.data(), out); }
  /// Call it whenever the members have changed.
  void choose_storer();
  /// Adds the values so far to `totals`, and goes on from zero.
  int accumulate(long long* totals);
  /// Counting goes on from the values, and power limits and variables that allow it are set.
  void write(const long long* values);
  /// Call it when the set is started or reset.
  void restart() {
    if (members_have_state) [[unlikely]]
      restart_members();
  }
  void restart_members();
  /// Call it whenever counting goes on from zero.
  void note_zero();
  std::span<const Value> stop() {
    const auto values = events.stop();
    if (members_have_state) [[unlikely]]
      note_stop(values);
    return values;
  }
  void note_stop(std::span<const Value> values);

  EventSet events;
  std::vector<Member> members;
  int (*storer)(const Set&, const Value*, long long*) noexcept = store_converted;
  bool members_have_state = false;  ///< one is software-defined, or has accumulated a statistic
  bool counted = false;             ///< it has been started since its events were opened
  int component = PAPI_ENOCMP;
  int domain = PAPI_DOM_USER;
  int granularity = PAPI_GRN_THR;
  int attachment = 0;  ///< PAPI_ATTACHED or PAPI_CPU_ATTACHED
  std::uint64_t creator = thread_serial();
  std::uint64_t opener = thread_serial();  ///< the thread that its events are open for; 0 if in doubt
};

/// Takes no lock, so that an overflow handler can read. Throws for a bad handle.
Set& set_of(int handle);
/// Those of one creator, or all. Hold the CatalogLock.
void destroy_sets(std::uint64_t creator = 0);

/// The engine's options for a set's domain, granularity and attachment.
CountOptions options_for(CountOptions options, int domain, int granularity, int attachment);

}  // namespace catkit::papi
