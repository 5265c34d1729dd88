// Whether the predictor learns the branch suite's fair coin: its time on run 30 against run 1, beside the
// same coin started from the same state in every run, and a loaded one.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "catkit/base/cpu.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/bench/timing.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/program.hpp"
#include "catkit/harness/kernel/suite.hpp"

namespace {

using namespace catkit;

constexpr int tosses = 10'000;
constexpr std::size_t trials = 9;

/// Prints the median time of a toss on runs 1 and 30, and returns their ratio.
double compare_runs(std::string_view title, const Kernel& kernel) {
  const auto code = assemble(std::vector{&kernel}, "as", host_cpu(0).flags)[0].code;
  std::array<std::vector<double>, 30> times;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    Program program(kernel, code);
    // Pages the code in, and moves the generator to a place that no other trial starts from.
    program.run(trial + 1);
    for (auto& run : times)
      run.push_back(bench::nanoseconds_each(1, [&] { program.run(kernel.iterations_for(tosses)); }) / tosses);
  }
  const double first = bench::median(times.front());
  const double last = bench::median(times.back());
  fmt::print("{:14} {:8.2f} {:8.2f} {:8.2f}\n", title, first, last, last / first);
  return last / first;
}

}  // namespace

int main() {
  const auto kernels = read_kernel_tree(data_folder() / "kernels/branch", shipped_quantities(), {});
  const auto member_of = [&](std::string_view family) {
    return *std::ranges::find_if(
        kernels, [&](const Kernel& each) { return each.arch == host_arch && each.family.ends_with(family); });
  };
  auto fair = member_of("fair-coin");
  fmt::print("{:14} {:>8} {:>8} {:>8}\n", "ns a toss", "run 1", "run 30", "ratio");
  const double ratio = compare_runs("fair coin", fair);
  compare_runs("loaded coin", member_of("loaded-coin"));
  // The address of the kernel's memory is the same in every run.
  fair.setup.text += host_arch == "x86_64" ? "\nmov r14, rdi" : "\nmov x27, x0";
  compare_runs("replayed coin", fair);
  return ratio > 0.8 && ratio < 1.2 ? 0 : 1;
}
