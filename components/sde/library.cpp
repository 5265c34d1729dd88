#include "catkit/components/sde/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/sde/handover.hpp"
#include "catkit/components/sde/slots.hpp"

namespace catkit::sde {
namespace {

[[noreturn]] void refuse_name(std::string_view name, std::string_view cause) {
  throw InputError(printable(fmt::format("the software-defined event \"{:.200}\" {}", name, cause)));
}

Slot& add_source(const std::string& name, Source source) {
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0; };
  if (name.ends_with(':') || trim(name) != name || std::ranges::any_of(name, is_control))
    refuse_name(name, "needs a name with no control character, and no space or colon at its end");
  if (source_of(name) != nullptr) refuse_name(name, "is registered already");
  auto& slot = slots()[name];
  slot.source = std::move(source);
  for (auto* watch : slot.watches) watch->follow();
  return slot;
}

Source& own_source(const Library* library, const std::string& name) {
  auto* source = source_of(name);
  if (source == nullptr || source->owner != library) refuse_name(name, "is not registered");
  return *source;
}

/// Returns the source, so that what a callback holds can be destroyed once the table is free.
Source take_source(const std::string& name) {
  const auto slot = slots().find(name);
  auto& [source, watches] = slot->second;
  for (auto* watch : watches) watch->let_go();
  auto taken = std::exchange(source, std::nullopt).value_or(Source{});
  if (taken.recorder) {
    const std::scoped_lock lock(sample_mutex);
    *taken.recorder = nullptr;
  }
  drop_if_unused(slot);
  return taken;
}

bool group_holds(const std::string& group, const std::string& event) {
  const auto* source = source_of(group);
  const auto holds = [&](const std::string& member) { return group_holds(member, event); };
  return group == event || (source != nullptr && std::ranges::any_of(source->members, holds));
}

}  // namespace

void Recorder::record(const Value& sample) const {
  const std::scoped_lock lock(sample_mutex);
  if (*slot_ == nullptr) return;
  for (auto* watch : (*slot_)->watches) watch->take(sample);
}

Library::Library(std::string name) : name_(std::move(name)) {
  if (name_.empty() || name_.starts_with(':'))
    throw InputError("a library of software-defined events needs a name that does not start with a colon");
  begin_handing_over();
}

Library::~Library() {
  std::vector<Source> taken;
  const std::scoped_lock lock(table_mutex);
  for (auto next = slots().begin(); next != slots().end();) {
    const auto& [name, slot] = *next++;  // taking the source can erase its slot
    if (slot.source && slot.source->owner == this) taken.push_back(take_source(name));
  }
}

std::string Library::full_name(std::string_view event) const { return fmt::format("{}::{}", name_, event); }

void Library::values(std::string_view name, EventKind kind, AtExit at_exit, std::function<Value()> read) {
  if (is_statistic(kind) || !read)
    refuse_name(full_name(name), "must be a counter or a gauge that can be read");
  if (at_exit != AtExit::readable) hand_over_before_destructors();
  const std::scoped_lock lock(table_mutex);
  add_source(full_name(name), {.owner = this, .kind = kind, .at_exit = at_exit, .read = std::move(read)});
}

Recorder Library::recorder(std::string_view name) {
  Recorder recorder;
  const std::scoped_lock lock(table_mutex);
  *recorder.slot_ = &add_source(full_name(name), {.owner = this, .recorder = recorder.slot_});
  return recorder;
}

void Library::add_to_group(std::string_view group, EventKind statistic, std::string_view member) {
  const auto group_name = full_name(group);
  const auto member_name = full_name(member);
  const std::scoped_lock lock(table_mutex);
  const auto kind = own_source(this, member_name).kind;
  if (!is_statistic(statistic) || statistic == EventKind::summary)
    refuse_name(group_name, "must be a minimum, maximum, mean or sum");
  if (group_holds(member_name, group_name)) refuse_name(group_name, "would be a member of itself");
  if (source_of(group_name) == nullptr) {
    add_source(group_name, {.owner = this, .kind = kind, .members = {member_name}, .across = statistic});
    return;
  }
  auto& source = own_source(this, group_name);
  if (source.members.empty() || source.across != statistic)
    refuse_name(group_name, "is registered already, and not as such a group");
  if (std::ranges::count(source.members, member_name) > 0) return;
  source.members.push_back(member_name);
  if (kind != source.kind) source.kind = EventKind::counter;
  for (auto* watch : slots()[group_name].watches) watch->add_member(member_name);
}

void Library::describe(std::string_view name, std::string description) {
  const std::scoped_lock lock(table_mutex);
  own_source(this, full_name(name)).description = std::move(description);
}

void Library::remove(std::string_view name) {
  std::unique_lock lock(table_mutex);
  own_source(this, full_name(name));
  const auto taken = take_source(full_name(name));
  lock.unlock();
}

bool Library::has(std::string_view name) const {
  const std::scoped_lock lock(table_mutex);
  const auto* source = source_of(full_name(name));
  return source != nullptr && source->owner == this;
}

}  // namespace catkit::sde
