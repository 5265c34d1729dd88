#include "catkit/tests/pmu/simulator/core/profile.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace catkit::simulator {
namespace {

/// In-order issue and retirement, with execution as soon as the sources and the divider are ready.
class Pipeline {
 public:
  /// The signals from `issued` to `recovering`.
  using Cycle = std::array<std::uint8_t, built_in_signals - issued>;

  explicit Pipeline(const Core& core) : core_(core) {}

  /// Returns how many instructions of its wrong path were issued.
  std::size_t run(const Executed& instruction) {
    constexpr std::size_t window = 224;
    constexpr std::size_t load_latency = 5;
    constexpr std::size_t recovery = 14;
    const auto& signals = instruction.signals;
    const auto uops = static_cast<int>(core_.uops(signals));
    if (retired_at_.size() >= window) issue_ = std::max(issue_, retired_at_[retired_at_.size() - window]);
    take_slots(issue_, issued, uops, core_.issue_width);

    auto start = issue_ + 1;
    for (const int source : instruction.address_sources) start = std::max(start, ready_[source]);
    if (signals[loads] != 0) start += load_latency;
    for (const int source : instruction.sources) start = std::max(start, ready_[source]);
    const bool serialises = core_.serialises(signals) != 0;
    if (serialises) start = std::max(start, retire_);
    if (const auto busy = static_cast<std::size_t>(core_.divider_cycles(signals)); busy > 0) {
      start = std::max(start, divider_);
      for (divider_ = start; divider_ < start + busy; ++divider_) at(divider_, dividing) = 1;
    }
    at(start, executed) += uops;
    const auto done = start + static_cast<std::size_t>(core_.latency(signals));
    for (const int result : instruction.results) ready_[result] = done;

    retire_ = std::max(retire_, done);
    take_slots(retire_, retired, uops, core_.retire_width);
    ++at(retire_, completed);
    retired_at_.push_back(retire_);
    if (serialises) issue_ = retire_;
    if (signals[mispredicted] == 0) return 0;

    std::size_t wasted = 0;
    for (; wasted < instruction.wrong_path.size() && issue_ < done; ++wasted)
      take_slots(issue_, issued, static_cast<int>(core_.uops(instruction.wrong_path[wasted])),
                 core_.issue_width);
    for (issue_ = done + 1; issue_ <= done + recovery; ++issue_) at(issue_, recovering) = 1;
    return wasted;
  }

  [[nodiscard]] std::size_t now() const { return retire_; }
  [[nodiscard]] const Cycle& cycle(std::size_t number) const { return cycles_[number]; }

 private:
  std::uint8_t& at(std::size_t number, Signal signal) {
    if (number >= cycles_.size()) cycles_.resize(2 * number + 1);
    return cycles_[number][signal - issued];
  }

  void take_slots(std::size_t& number, Signal stage, int uops, int width) {
    for (; uops > 0; --uops) {
      if (at(number, stage) == width) ++number;
      ++at(number, stage);
    }
  }

  const Core& core_;
  std::vector<Cycle> cycles_;
  std::array<std::size_t, operand_count> ready_{};
  std::vector<std::size_t> retired_at_;
  std::size_t issue_ = 0;
  std::size_t retire_ = 0;
  std::size_t divider_ = 0;
};

}  // namespace

Profile::Profile(const Trace& trace, const Core& core) : core_(&core) {
  // The trace runs round and round. The middle third is the steady state.
  const std::size_t laps = 1 + 500 / trace.instructions.size();
  const double share = 1 / static_cast<double>(trace.iterations);
  Pipeline pipeline(core);
  std::array<std::size_t, 3> ends{};
  for (std::size_t lap = 0; lap < 3 * laps; ++lap) {
    for (const auto& instruction : trace.instructions) {
      const auto wasted = pipeline.run(instruction);
      if (lap != laps) continue;
      add(instruction.signals, false, share);
      for (std::size_t i = 0; i < wasted; ++i) add(instruction.wrong_path[i], true, share);
    }
    ends[lap / laps] = pipeline.now();
  }
  std::map<Pipeline::Cycle, double> histogram;
  for (auto number = ends[0]; number < ends[1]; ++number)
    histogram[pipeline.cycle(number)] += share / static_cast<double>(laps);
  for (const auto& [cycle, per_iteration] : histogram) {
    Signals signals{};
    signals[cycles] = 1;
    signals[slots] = static_cast<float>(core.issue_width);
    std::ranges::copy(cycle, signals.begin() + issued);
    core.signals.derive(signals);
    kinds_.push_back({signals, false, per_iteration});
    cycles_ += per_iteration;
  }
}

Profile::Profile(std::string_view bytes, const Core& core)
    : core_(&core), kinds_(bytes.size() / sizeof(Kind)) {
  std::memcpy(kinds_.data(), bytes.data(), bytes.size());
  for (const auto& kind : kinds_) cycles_ += kind.signals[cycles] * kind.per_iteration;
}

std::string_view Profile::bytes() const {
  return {reinterpret_cast<const char*>(kinds_.data()), kinds_.size() * sizeof(Kind)};
}

void Profile::add(const Signals& signals, bool wrong_path, double per_iteration) {
  const auto same = std::ranges::find_if(
      kinds_, [&](const Kind& kind) { return kind.wrong_path == wrong_path && kind.signals == signals; });
  (same != kinds_.end() ? *same : kinds_.emplace_back(Kind{signals, wrong_path, 0})).per_iteration +=
      per_iteration;
}

const Profile::Rate& Profile::rate(Encoding encoding) {
  const auto [entry, fresh] = rates_.try_emplace(encoding);
  auto& rate = entry->second;
  if (!fresh) return rate;
  const auto& selection = core_->select(encoding);
  if (selection.parts.empty()) return rate;
  const auto threshold = static_cast<double>(selection.counter_mask);
  for (const auto& kind : kinds_) {
    double count = 0;
    for (const auto* part : selection.parts) {
      const double own = kind.wrong_path && !part->speculative ? 0 : part->count(kind.signals);
      count = selection.overlap ? std::max(count, own) : count + own;
    }
    // An event of instructions has no cycles of its own, so it is taken to come in bursts of the threshold.
    if (threshold > 0) count = kind.signals[cycles] != 0 ? count >= threshold : count / threshold;
    rate.count += count * kind.per_iteration;
  }
  if (threshold > 0) rate.count = std::min(rate.count, cycles_);
  if (threshold > 0 && selection.inverted) rate.count = cycles_ - rate.count;
  rate.count = std::max(rate.count, 0.0);
  for (const auto* part : selection.parts)
    rate.noise = {std::max(rate.noise.relative, part->noise.relative), rate.noise.stray + part->noise.stray};
  return rate;
}

}  // namespace catkit::simulator
