#include "catkit/harness/sandbox/timing.hpp"

#include <algorithm>
#include <chrono>

#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit {
namespace {

double timed_run(Program& program, std::uint64_t iterations) {
  still_alive();
  program.let_partner_work();
  const auto start = std::chrono::steady_clock::now();
  program.run(iterations);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double best_time(int runs, Program& program, std::uint64_t iterations) {
  double best = timed_run(program, iterations);
  while (--runs > 0) best = std::min(best, timed_run(program, iterations));
  return best;
}

double time_iteration(Program& program) {
  constexpr double long_enough_ns = 100'000;
  constexpr std::uint64_t most_iterations = std::uint64_t{1} << 32;
  // Less the cost of one iteration with the kernel's set-up, which can be slow.
  const double base = best_time(3, program, 1);
  if (const auto turn = program.turn(); turn < most_iterations)
    return std::max(best_time(6, program, turn) - base, 1.0) / static_cast<double>(turn - 1);
  for (std::uint64_t more = 1; more < most_iterations; more *= 2) {
    const double wanted = std::max(long_enough_ns, base / 2);
    if (timed_run(program, 1 + more) - base < wanted) continue;
    // The search has warmed the kernel and let the clock rate settle. An interrupt can end it too soon.
    const double extra = best_time(base > 100 * long_enough_ns ? 1 : 6, program, 1 + more) - base;
    if (extra >= wanted / 2) return extra / static_cast<double>(more);
  }
  throw Error("takes no longer with more iterations: it must not change the harness's loop counter");
}

}  // namespace catkit
