#include "catkit/harness/engine/event_set.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/lineage.hpp"
#include "catkit/components/support/own_reads.hpp"
#include "catkit/components/support/viewpoint.hpp"

// The linker's names for the start of this library and the end of its code.
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start[], __etext[];

namespace catkit {
namespace {

/// Otherwise the first call of read() or stop() could fault in a page of catkit's own code, and count it.
void map_own_code() {
  static std::uint32_t mapped_in = 0;
  if (std::exchange(mapped_in, fork_generation) == fork_generation) return;
  ::madvise(__ehdr_start,
            reinterpret_cast<std::uintptr_t>(__etext) - reinterpret_cast<std::uintptr_t>(__ehdr_start),
            MADV_POPULATE_READ);
}

/// The value's number, no longer tied to its times.
Value settled(const Value& value) {
  if (is_statistic(value.kind())) return value;
  if (!value.has_number()) return Value::missing(value.status());
  return value.is_integer() ? Value::of_integer(value.integer().value_or(0), value.kind())
                            : Value::of_real(value.number().value_or(0), value.kind());
}

bool has_perf_events(const Selection& selection) {
  return std::ranges::any_of(selection.natives(), &Event::is_perf);
}

/// Says which of the user's names needed the native event that was refused.
[[noreturn]] void refuse_for(const Selection& selection, const Refused& refusal) {
  std::vector<std::string> users;
  for (std::size_t event = 0; event < selection.events().size(); ++event) {
    const auto& name = selection.events()[event].name;
    const auto needed = [&](const std::string& native) {
      return native != name && selection.needs(event, native);
    };
    if (std::ranges::any_of(refusal.events(), needed)) users.push_back(name);
  }
  if (users.empty()) throw refusal;
  throw Refused(refusal.status(), refusal.events(), fmt::format("for {}, {}", join(users), refusal.what()));
}

}  // namespace

EventSet::EventSet(std::vector<std::string> names, const CountOptions& options) {
  change({std::move(names), options});
}

EventSet::~EventSet() {
  // A forked child that still holds the descriptors would keep the counters busy.
  if (!running()) return;
  for (auto& part : parts_) part.counters->stop();
}

void EventSet::swap(EventSet& other) noexcept {
  const auto members = [](EventSet& set) {
    return std::tie(set.direct_generation_, set.direct_, set.direct_values_, set.generation_, set.running_,
                    set.settings_, set.selection_, set.parts_, set.natives_, set.narrowed_, set.values_,
                    set.written_);
  };
  auto mine = members(*this);
  auto theirs = members(other);
  mine.swap(theirs);
}

void EventSet::open_part(const RegisteredComponent& component, bool statistics,
                         std::span<EventRequest> requests, const CountOptions& options) {
  const auto& natives = selection_.natives();
  Part part;
  std::vector<EventRequest> own;
  for (std::size_t i = 0; i < natives.size(); ++i) {
    if (natives[i].component != &component || is_statistic(natives[i].kind) != statistics) continue;
    part.natives.push_back(i);
    auto& request = own.emplace_back(std::move(requests[i]));
    request.name = split_prefix(natives[i].name).name;
    if (!statistics) continue;
    request.name.erase(request.name.rfind(':'));
    request.statistic = natives[i].kind;
  }
  if (own.empty()) return;
  part.values.resize(own.size());
  if (statistics) part.earlier.resize(own.size());
  try {
    auto& source = component.get();
    part.counters = statistics ? source.open_statistics(own, options) : source.open(own, options);
  } catch (const Refused& refusal) {
    refuse_for(selection_, refusal);
  }
  parts_.insert(parts_.begin(), std::move(part));
}

void EventSet::open() {
  const OwnLoading loading;
  const Viewpoint viewpoint(options().scope);
  generation_ = direct_generation_ = 0;
  running_ = false;
  direct_ = nullptr;
  parts_.clear();
  map_own_code();
  const auto& natives = selection_.natives();
  natives_.assign(natives.size(), {});
  narrowed_.assign(std::ranges::any_of(natives, is_extreme, &Event::kind) ? natives.size() : 0, {});
  values_.assign(size(), {});

  std::vector<EventRequest> requests(natives.size());
  for (const auto& [event, request] : settings_.overflows) {
    const auto native = selection_.native_of(event);
    if (!native || is_statistic(natives[*native].kind) || !natives[*native].component->get().can_overflow()) {
      throw Refused(Status::unsupported, {names()[event]},
                    names()[event] + ": only a single perf event can signal an overflow");
    }
    requests[*native] = request;
  }
  auto options = settings_.options;
  auto& lineage = settings_.lineage;
  if (lineage && !lineage->is_of(options.scope)) lineage.reset();
  options.lineage = lineage.get();
  if (!lineage && options.scope.inherit && options.scope.follows_tasks() && has_perf_events(selection_))
    lineage = std::make_shared<const Lineage>(options.scope);
  // perf is first in the registry. It starts last and stops first, so that it does not count the others'
  // work. It opens last too, or the polling thread that they start would inherit its events.
  for (auto component = components().rbegin(); component != components().rend(); ++component) {
    open_part(*component, true, requests, options);
    open_part(*component, false, requests, options);
  }

  bool direct = parts_.size() == 1 && narrowed_.empty() && natives.size() == size();
  for (std::size_t i = 0; direct && i < size(); ++i) direct = selection_.native_of(i) == i;
  if (direct) direct_ = parts_.front().counters.get();
  direct_values_ = natives_;
  generation_ = fork_generation;
}

void EventSet::change(Settings settings, IfUnavailable otherwise) {
  if (running()) throw OutOfOrder("stop the event set before changing it");
  const Viewpoint viewpoint(settings.options.scope);
  Selection selection(settings.names);
  settings.lineage = settings_.lineage;
  // If the heirs cannot be named, that must come out while the old events still count them.
  if (otherwise == IfUnavailable::undo && settings.lineage && settings.lineage->is_of(settings.options.scope))
    static_cast<void>(settings.lineage->heirs());
  std::swap(settings_, settings);
  std::swap(selection_, selection);
  // The old events are closed first, since breakpoint registers are taken at open.
  try {
    open();
  } catch (const std::exception& error) {
    if (otherwise == IfUnavailable::stay_closed && dynamic_cast<const Unavailable*>(&error) != nullptr)
      return parts_.clear();
    std::swap(settings_, settings);
    std::swap(selection_, selection);
    open();
    throw;
  }
}

void EventSet::add(const std::string& name) {
  auto settings = settings_;
  settings.names.push_back(name);
  change(std::move(settings));
}

void EventSet::remove(std::string_view name) {
  std::size_t index = 0;
  while (index < size() && names()[index] != name && !equal_ignoring_case(events()[index].name, name))
    ++index;
  if (index == size())
    throw UnknownEvent(fmt::format("the set has no event \"{:.80}\"{}", name, suggestion(name, names())));
  Settings settings{names(), options()};
  settings.names.erase(settings.names.begin() + static_cast<std::ptrdiff_t>(index));
  for (const auto& [event, request] : settings_.overflows) {
    if (event != index) settings.overflows[event - (event > index ? 1 : 0)] = request;
  }
  change(std::move(settings), IfUnavailable::stay_closed);
}

void EventSet::set_options(const CountOptions& options) { change({names(), options, settings_.overflows}); }

void EventSet::on_overflow(std::size_t event, std::uint64_t threshold, OverflowCallback callback) {
  if (event >= size()) throw InputError(fmt::format("the set has no event number {}", event));
  if (threshold != 0 && !callback) throw InputError("an overflow needs a callback");
  auto settings = settings_;
  settings.overflows.erase(event);
  if (threshold != 0) settings.overflows[event] = {.threshold = threshold, .callback = std::move(callback)};
  change(std::move(settings));
}

void EventSet::require_running(std::string_view action) const {
  if (running()) [[likely]]
    return;
  throw OutOfOrder(fmt::format("cannot {} an event set that {}", action,
                               running_ ? "was started before a fork" : "is not running"));
}

void EventSet::start() {
  if (running()) throw OutOfOrder("the event set is already running");
  if (generation_ != fork_generation) open();
  written_.clear();
  running_ = true;
  if (direct_ != nullptr) {
    direct_generation_ = generation_;
    return direct_->start();
  }
  std::size_t started = 0;
  try {
    for (; started < parts_.size(); ++started) parts_[parts_.size() - 1 - started].counters->start();
  } catch (...) {
    running_ = false;
    for (auto& part : std::span(parts_).last(started)) part.counters->stop();
    throw;
  }
}

std::span<const Value> EventSet::stop() {
  require_running("stop");
  for (auto& part : parts_) part.counters->stop();
  const auto values = read();
  running_ = false;
  direct_generation_ = 0;
  return values;
}

std::span<const Value> EventSet::fetch_natives(void (Counters::*read_part)(std::span<Value>)) {
  if (!running_) return natives_;
  require_running("read");
  for (auto& part : parts_) {
    (*part.counters.*read_part)(part.values);
    for (std::size_t i = 0; i < part.values.size(); ++i) natives_[part.natives[i]] = part.values[i];
  }
  return natives_;
}

std::span<const Value> EventSet::fetch_natives_after(std::span<const Value> earlier) {
  const auto now = read_natives();
  if (narrowed_.empty()) return now;
  if (earlier.size() != now.size()) throw InputError("these values are not of this set's native events");
  for (auto& part : parts_) {
    for (std::size_t i = 0; i < part.earlier.size(); ++i) part.earlier[i] = earlier[part.natives[i]];
  }
  std::ranges::copy(now, narrowed_.begin());
  for (auto& part : parts_) {
    for (std::size_t i = 0; i < part.earlier.size(); ++i) part.values[i] = now[part.natives[i]];
    part.counters->narrow(part.earlier, part.values);
    for (std::size_t i = 0; i < part.earlier.size(); ++i) narrowed_[part.natives[i]] = part.values[i];
  }
  return narrowed_;
}

std::span<const Value> EventSet::evaluate(std::span<const Value> natives) {
  selection_.evaluate(natives, values_);
  for (std::size_t i = 0; i < written_.size(); ++i)
    values_[i] = written_[i] + settled(values_[i]).covering(values_[i].times());
  return values_;
}

std::span<const Value> EventSet::lap() {
  require_running("reset or accumulate");
  const auto values = direct_generation_ == fork_generation ? read_natives() : evaluate(read_natives());
  for (auto& part : parts_) part.counters->zero();
  written_.clear();
  if (direct_ != nullptr) direct_generation_ = generation_;
  return values;
}

void EventSet::reset() {
  if (running_) {
    lap();
    return;
  }
  written_.clear();
  for (auto& value : natives_) value = value - Value(value);  // a gauge and a failure stay as they are
}

void EventSet::accumulate(std::span<Value> totals) {
  if (totals.size() != size()) throw InputError("accumulate() takes one total per event");
  const auto values = lap();
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += values[i];
}

void EventSet::write(std::span<const Value> values) {
  if (values.size() != size()) throw InputError("write() takes one value per event");
  require_running("write");
  std::vector<Value> written(size());  // `values` may be the set's own
  std::ranges::transform(values, written.begin(), settled);
  lap();
  written_ = std::move(written);
  direct_generation_ = 0;
}

bool EventSet::reads_in_user_space() const {
  return running() && parts_.size() == 1 && parts_.front().counters->reads_in_user_space();
}

}  // namespace catkit
