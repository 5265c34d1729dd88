#include "catkit/harness/engine/region_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/harness/engine/timers.hpp"

namespace catkit {

RegionRecorder::RegionRecorder(EventSet set)
    : set_(std::move(set)),
      selection_(set_.selection()),
      nodes_(1),
      before_own_work_(selection_.natives().size()),
      watch_(set_) {
  set_.start();
}

/// Allocations can fault, so their counts are kept out of the regions that are open.
template <typename Work>
void RegionRecorder::do_uncharged(const Work& work) {
  if (current_ == 0) return work();
  std::ranges::copy(set_.read_natives(), before_own_work_.begin());
  work();
  const auto after = set_.read_natives();
  for (std::size_t open = current_; open != 0; open = nodes_[open].parent)
    leave_out_own_work(selection_, before_own_work_, after, nodes_[open].at_begin);
}

std::size_t RegionRecorder::add_child(std::string_view name) {
  const std::size_t parent = current_;
  const auto child = nodes_.size();
  do_uncharged([&] {
    const std::scoped_lock lock(mutex_);
    const std::vector zeros(before_own_work_.size(), Value::of_integer(0));
    // What can fail comes first, so that no node is left without its entry.
    decltype(Node::children) entry{{std::string(name), child}};
    auto& times = names_[std::string(name)];
    nodes_.push_back({.name = std::string(name),
                      .name_times = &times,
                      .parent = parent,
                      .at_begin = zeros,
                      .natives = zeros});
    nodes_[parent].children.merge(entry);
  });
  return child;
}

[[gnu::cold]] void RegionRecorder::look_at_others(std::size_t innermost, bool due,
                                                  bool first_visit) noexcept {
  const auto now = real_time();
  try {
    do_uncharged([&] {
      const auto work = watch_.look(due, first_visit);
      const std::scoped_lock lock(mutex_);
      for (auto node = innermost; node != 0; node = nodes_[node].parent)
        nodes_[node].others.add(work, now - nodes_[node].began);
    });
  } catch (const std::exception&) {
    // With no memory for a look, the counts are still worth having.
  }
}

std::size_t RegionRecorder::find_child(std::string_view name) {
  const auto& children = nodes_[current_].children;
  const auto found = children.find(name);
  const auto child = found != children.end() ? found->second : add_child(name);
  return nodes_[current_].last_child = child;
}

void RegionRecorder::begin(std::string_view name) {
  auto child = nodes_[current_.load(std::memory_order_relaxed)].last_child;
  if (child == 0 || nodes_[child].name != name) child = find_child(name);
  auto& node = nodes_[child];
  node.began = real_time();
  node.watched = watch_.due_at_begin(node.began, node.visits == 0);
  if (node.watched || watch_.has_started_any()) [[unlikely]] {
    look_at_others(node.parent, node.watched, node.visits == 0);
    node.began = real_time();
  }
  current_.store(child, std::memory_order_release);
  const auto now = set_.read_natives();
  for (std::size_t i = 0; i < now.size(); ++i) node.at_begin[i] = now[i];
}

void RegionRecorder::end(std::string_view name) {
  const auto current = current_.load(std::memory_order_relaxed);
  auto& node = nodes_[current];
  if (current == 0)
    throw OutOfOrder(fmt::format("region \"{:.80}\" ends, but none is open on this thread", name));
  const auto now = set_.read_natives_after(node.at_begin);
  const auto ended = real_time();
  if (node.name != name)
    throw OutOfOrder(
        fmt::format("region \"{:.80}\" ends, but the innermost open one is \"{:.80}\"", name, node.name));
  {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < now.size(); ++i) node.natives[i].add_interval(node.at_begin[i], now[i]);
    node.time += ended - node.began;
    node.name_times->add(node.began, ended);
    ++node.visits;
    current_.store(node.parent, std::memory_order_release);
  }
  const bool due = node.watched || watch_.due_at_end(node.began, ended);
  if (due || watch_.has_started_any()) [[unlikely]]
    look_at_others(current, due, node.visits == 1);
}

std::vector<RegionTotals> RegionRecorder::totals(std::size_t first, std::size_t most) {
  const std::scoped_lock lock(mutex_);
  std::vector<RegionTotals> regions;
  for (auto number = first; number < nodes_.size() - 1 && regions.size() < most; ++number) {
    const auto& node = nodes_[number + 1];
    regions.push_back(
        {.name = node.name,
         .parent = node.parent == 0 ? std::nullopt : std::optional(node.parent - 1),
         .visits = node.visits,
         .real_time = node.time,
         .values = node.visits == 0 ? std::vector<Value>(events().size()) : selection_.evaluate(node.natives),
         .others = node.others});
  }
  for (std::size_t open = current_; open != 0; open = nodes_[open].parent) {
    if (open > first && open - first <= regions.size()) regions[open - first - 1].open = true;
  }
  return regions;
}

VisitTimes RegionRecorder::visit_times(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = names_.find(name);
  return found != names_.end() ? found->second : VisitTimes();
}

}  // namespace catkit
