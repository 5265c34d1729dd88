#include "catkit/components/sde/slots.hpp"

#include <pthread.h>

#include "catkit/components/support/statistics.hpp"

namespace catkit::sde {
namespace {

/// Registered first, so that a fork takes these after the locks that are held around them.
[[gnu::constructor(101)]] void guard_table_at_forks() {
  const auto unlock = [] {
    sample_mutex.unlock();
    table_mutex.unlock();
  };
  const auto lock = [] {
    table_mutex.lock();
    sample_mutex.lock();
  };
  ::pthread_atfork(lock, unlock, unlock);
}

Value read_source(const Source& source) {
  try {
    return source.read();
  } catch (const std::exception&) {
    return Value::missing(Status::unreadable);
  }
}

}  // namespace

std::mutex table_mutex;
std::mutex sample_mutex;

// Libraries remove their events at exit.
Slots& slots() { return lasting<Slots>(); }

Source* source_of(std::string_view name) {
  const auto slot = slots().find(name);
  return slot != slots().end() && slot->second.source ? &*slot->second.source : nullptr;
}

void drop_if_unused(Slots::iterator slot) {
  if (!slot->second.source && slot->second.watches.empty()) slots().erase(slot);
}

Watch::Watch(const std::string& name, EventKind statistic, Removal removal)
    : slot_(slots().try_emplace(name).first), statistic_(statistic), removal_(removal) {
  const std::scoped_lock lock(sample_mutex);
  slot_->second.watches.push_back(this);
}

Watch::~Watch() {
  {
    const std::scoped_lock lock(sample_mutex);
    std::erase(slot_->second.watches, this);
  }
  drop_if_unused(slot_);
}

Value Watch::nothing_yet() const {
  if (!following_) return Value::missing(Status::unregistered);
  return source()->recorder && is_statistic(statistic_) ? Value::of_no_samples(statistic_)
                                                        : Value::of_integer(0);
}

void Watch::start() {
  running_ = true;
  following_ = false;
  settled_ = nothing_yet();
  {
    const std::scoped_lock lock(sample_mutex);
    unread_.reset();
  }
  if (source() != nullptr) follow();
}

void Watch::follow() {
  if (!running_) return;
  following_ = true;
  if (settled_.status() == Status::unregistered) settled_ = nothing_yet();
  const auto& own = *source();
  if (own.read && own.kind == EventKind::counter) zero_ = last_ = read_source(own);
  members_.clear();
  for (const auto& name : own.members) add_member(name);
}

void Watch::add_member(const std::string& name) {
  if (following_) members_.emplace_back(name, EventKind::counter, removal_).start();
}

Value Watch::read() {
  {
    const std::scoped_lock lock(sample_mutex);
    if (unread_) settled_ += *unread_;
    unread_.reset();
  }
  if (!following_ || source()->recorder || !settled_.has_number()) return settled_;
  if (source()->read) {
    last_ = read_source(*source());
    return source()->kind == EventKind::gauge ? last_ : settled_ + (last_ - zero_);
  }
  AcrossInstances group(source()->across);
  for (auto& member : members_) group.add(member.read());
  return settled_ + group.value();
}

void Watch::zero() {
  // A spoilt count was not read, so it starts afresh.
  if (following_ && !settled_.has_number() && !source()->recorder) return start();
  settled_ = nothing_yet();
  zero_ = last_;
  for (auto& member : members_) member.zero();
}

void Watch::stop() {
  running_ = false;
  for (auto& member : members_) member.stop();
}

void Watch::take(const Value& sample) {
  add_unread(is_statistic(statistic_) ? Value::of_sample(statistic_, sample) : Value::of_integer(1));
}

void Watch::spoil() {
  const std::scoped_lock lock(sample_mutex);
  add_unread(Value::missing(Status::unreadable));
}

void Watch::let_go() {
  if (!following_) return;
  if (removal_ == Removal::spoils) {
    spoil();
  } else if (!source()->recorder) {
    settled_ = read();
  }
  following_ = false;
  members_.clear();
}

void Watch::let_go_at_exit() {
  if (!following_ || removal_ != Removal::ends || source()->at_exit == AtExit::readable) return;
  if (source()->at_exit == AtExit::gone) {
    spoil();
    following_ = false;
  }
  let_go();
}

}  // namespace catkit::sde
