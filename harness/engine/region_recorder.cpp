#include "catkit/harness/engine/region_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/harness/engine/timers.hpp"

namespace catkit {
namespace {

/// What other events count while a region is being added, such as traffic, is the work of other threads.
bool counts_own_work(const Event& native) {
  return !is_statistic(native.kind) && (native.is_perf() || native.component->name == "time");
}

}  // namespace

RegionRecorder::RegionRecorder(EventSet set)
    : set_(std::move(set)),
      selection_(set_.selection()),
      nodes_(1),
      before_adding_(selection_.natives().size()) {
  set_.start();
}

/// The allocations here can fault, so their counts are kept out of the regions that are open.
std::size_t RegionRecorder::add_child(std::string_view name) {
  std::ranges::copy(set_.read_natives(), before_adding_.begin());
  const std::size_t parent = current_;
  const auto child = nodes_.size();
  {
    const std::scoped_lock lock(mutex_);
    const std::vector zeros(before_adding_.size(), Value::of_integer(0));
    nodes_.push_back({.name = std::string(name), .parent = parent, .at_begin = zeros, .natives = zeros});
    nodes_[parent].children.emplace(name, child);
  }
  const auto after = set_.read_natives();
  for (auto open = parent; open != 0; open = nodes_[open].parent) {
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (counts_own_work(selection_.natives()[i])) nodes_[open].at_begin[i] += after[i] - before_adding_[i];
    }
  }
  return child;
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
  current_.store(child, std::memory_order_release);
  auto& node = nodes_[child];
  node.began = real_time();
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
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < now.size(); ++i) node.natives[i].add_interval(node.at_begin[i], now[i]);
  node.time += ended - node.began;
  ++node.visits;
  current_.store(node.parent, std::memory_order_release);
}

std::vector<RegionTotals> RegionRecorder::totals() {
  const std::scoped_lock lock(mutex_);
  std::vector<RegionTotals> regions;
  for (const auto& node : std::span(nodes_).subspan(1)) {
    regions.push_back({.name = node.name,
                       .parent = node.parent == 0 ? std::nullopt : std::optional(node.parent - 1),
                       .visits = node.visits,
                       .real_time = node.time,
                       .values = node.visits == 0 ? std::vector<Value>(events().size())
                                                  : selection_.evaluate(node.natives)});
  }
  for (std::size_t open = current_; open != 0; open = nodes_[open].parent) regions[open - 1].open = true;
  return regions;
}

}  // namespace catkit
