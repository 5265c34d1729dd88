#include "catkit/harness/caches/miss_times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/harness/caches/levels.hpp"
#include "catkit/harness/caches/survey_kernel.hpp"
#include "catkit/harness/sandbox/timing.hpp"

namespace catkit {
namespace {

// Of what the misses add to a hit's time. The clock rate and the neighbours change between the survey and a
// kernel's run.
constexpr double least_share = 0.7;

struct Misses {
  const Quantity* quantity = nullptr;
  double count = 0;  ///< per pass, at the low end of its leeway
};

/// A derived quantity, which may add misses of other kinds, serves only if the kernel declares none of its
/// own.
Misses declared_misses(Miss kind, const Kernel& kernel, std::span<const Quantity> quantities) {
  Misses most;
  for (const auto& quantity : quantities) {
    const auto declared = kernel.expect.find(quantity.name);
    if (quantity.miss != kind || declared == kernel.expect.end()) continue;
    const auto leeway = kernel.leeway.find(quantity.name);
    const double count = declared->second - (leeway != kernel.leeway.end() ? leeway->second : 0);
    if (most.quantity == nullptr || (!quantity.derived && count > most.count))
      most = {&quantity, std::max(count, 0.0)};
  }
  return most;
}

/// The time that a pass should take, and the declaration that adds most to it.
struct Bound {
  double nanoseconds = 0;
  double penalties = 0;  ///< the part of it that a hit in the level before would save
  Misses dearest;
  double dearest_penalty = 0;

  void add(const Misses& misses, double time, double penalty) {
    nanoseconds += time;
    penalties += penalty;
    if (penalty <= dearest_penalty) return;
    dearest = misses;
    dearest_penalty = penalty;
  }
  [[nodiscard]] double least() const { return nanoseconds - (1 - least_share) * penalties; }
};

/// Only the loads along the chain are sure to wait for each other. If the kernel does not show how many those
/// are, all its misses must be among them.
Bound bound_of_loads(const Kernel& kernel, std::span<const Quantity> quantities, std::size_t hops,
                     const MissTimes& times) {
  const bool shown = hops >= kernel.passes.size();
  double serial = shown ? static_cast<double>(hops) / static_cast<double>(kernel.passes.size()) : HUGE_VAL;
  if (kernel.expect.contains("loads")) serial = std::min(serial, kernel.expect.at("loads"));
  Bound bound;
  double deeper = 0;  // a miss of a level has missed those before it
  for (std::size_t level = 3; level > 0; --level) {
    const auto misses = declared_misses(static_cast<Miss>(level - 1), kernel, quantities);
    const double served = std::min(misses.count, serial) - deeper;
    if (times.load[level] == 0 || served <= 0) continue;
    bound.add(misses, served * times.load[level], served * (times.load[level] - times.load[level - 1]));
    deeper += served;
  }
  const auto tlb = declared_misses(Miss::tlb, kernel, quantities);
  const double walking = std::min(tlb.count, serial) * times.walk;
  bound.add(tlb, walking, walking);
  if (shown) bound.nanoseconds += (serial - deeper) * times.load[0];
  return bound;
}

}  // namespace

MissTimes miss_times_of(const LatencyScan& scan) {
  MissTimes times{.walk = scan.walk_ns};
  const auto found = numbered_levels(scan);
  // What follows the last level found may be one that timing missed, and not memory.
  const bool all_found = found >= scan.claims.data_bytes.size() && scan.needed_bytes == 0;
  for (std::size_t level = 0; found > 0 && level < std::min(found + (all_found ? 1 : 0), times.load.size());
       ++level) {
    auto& time = times.load[level] = scan.caches[level].nanoseconds;
    // Page walks add to the plateau, and a kernel may need fewer.
    for (const auto& point : scan.curve) {
      if (level > 0 && point.footprint >= 4 * scan.caches[level - 1].footprint)
        time = std::min(time, point.nanoseconds);
    }
  }
  return times;
}

double time_misprediction(const std::string& assembler) {
  const auto time_of = [&](std::string_view name) {
    const SurveyKernel coin(name, assembler);
    Program program(coin.kernel, coin.code);
    constexpr std::uint64_t iterations = 2048;
    constexpr int runs = 200;  // so that they outlast a burst of a neighbour's work
    return best_time(runs, program, iterations) / static_cast<double>(iterations * coin.kernel.passes.size());
  };
  const double loaded = time_of("coin/loaded");
  const double fair = time_of("coin/fair");
  return fair > 1.5 * loaded ? 2 * (fair - loaded) : 0;  // an emulator may take no longer
}

bool waits_for_loads(const Kernel& kernel, std::span<const Quantity> quantities) {
  return kernel.memory.fill == MemorySpec::Fill::chain &&
         std::ranges::any_of(std::array{Miss::l1, Miss::l2, Miss::l3, Miss::tlb},
                             [&](Miss kind) { return declared_misses(kind, kernel, quantities).count > 0; });
}

bool mispredicts(const Kernel& kernel, std::span<const Quantity> quantities) {
  return declared_misses(Miss::branch, kernel, quantities).count > 0;
}

std::optional<TimeVerdict> check_time(const Kernel& kernel, std::span<const Quantity> quantities,
                                      double nanoseconds, std::size_t hops, const MissTimes& times) {
  if (std::ranges::none_of(quantities, [&](const Quantity& quantity) {
        return quantity.miss && kernel.expect.contains(quantity.name) && kernel.expect.at(quantity.name) > 0;
      }))
    return std::nullopt;
  const auto passes = static_cast<double>(kernel.passes.size());
  auto bound =
      waits_for_loads(kernel, quantities) ? bound_of_loads(kernel, quantities, hops, times) : Bound{};
  // A misprediction can be over before a load is, so the two do not add up.
  const auto branches = declared_misses(Miss::branch, kernel, quantities);
  if (const double time = branches.count * times.misprediction; time > bound.nanoseconds)
    bound = {time, time, branches, time};
  if (bound.dearest.quantity == nullptr) return TimeVerdict{};
  if (nanoseconds / passes >= bound.least()) return TimeVerdict{TimeCheck::agrees};
  const auto& name = bound.dearest.quantity->name;
  return TimeVerdict{
      TimeCheck::too_fast,
      fmt::format("it declares {} = {:.3g}, so a pass should take {:.3g} ns or more, but it takes {:.2g}",
                  name, kernel.expect.at(name), bound.nanoseconds, nanoseconds / passes)};
}

}  // namespace catkit
