#include "catkit/tests/pmu/mixes.hpp"

#include <fmt/core.h>

#include <random>
#include <set>

namespace catkit::test {
namespace {

struct Ingredient {
  std::string_view code;
  std::string_view edge = "";
};

constexpr Ingredient ingredients[] = {
    {"vsubps zmm1, zmm14, zmm15"},
    {"vfmsub132pd ymm2, ymm14, ymm15"},
    {"vfnmsub213ss xmm3, xmm14, xmm15"},
    {"vfmsubadd231ps xmm4, xmm14, xmm15"},
    {"vaddsubpd ymm5, ymm14, ymm15"},
    {"vdivps ymm6, ymm14, [rdi + 64]"},
    {"vsqrtss xmm7, xmm14, [rdi]"},
    {"vmulps zmm8, zmm14, dword ptr [rdi]{1to16}"},
    {"vsubsd xmm9, xmm14, [rdi + 8]"},
    {"vsqrtpd xmm9, [rdi + 16]"},
    {"vpsubb xmm1, xmm14, xmm15", "integer-simd"},
    {"vpmuludq ymm2, ymm14, ymm15", "integer-simd"},
    {"vpaddusw ymm3, ymm14, ymm15", "integer-simd"},
    {"vpor ymm4, ymm14, ymm15", "integer-simd"},
    {"vpsrlq xmm5, xmm15, 7", "integer-simd"},
    {"vpunpckhbw ymm6, ymm14, ymm15", "integer-simd"},
    {"vpabsd ymm7, ymm15", "integer-simd"},
    {"vpcmpgtw ymm8, ymm14, ymm15", "integer-simd"},
    {"vorps ymm1, ymm14, ymm15", "vector-move"},
    {"vpermilpd ymm2, ymm15, 5", "vector-move"},
    {"vblendps ymm3, ymm14, ymm15, 9", "vector-move"},
    {"vmovups [rdi + 512], ymm15", "vector-access"},
    {"vbroadcastss ymm4, [rdi + 128]", "vector-access"},
    {"vmovss xmm5, xmm14, xmm15"},
    {"fldz; fstp st(0)"},
    {"rol r8, 5"},
    {"neg r9"},
    {"popcnt r10, rbx"},
    {"andn r11, r8, r9"},
    {"bswap r12"},
    {"cmovz r13, r8"},
    {"movsx rax, word ptr [rdi + 32]"},
    {"sub r8, [rdi + 40]"},
    {"mov dword ptr [rdi + 1024], 7"},
    {"push r9; pop r10"},
    {"xor [rdi + 2048], r8", "read-modify-write"},
    {"lock or [rdi + 3072], r8", "atomic"},
    {"prefetcht2 [rdi + 4096]", "software-prefetch"},
    {"cmp r15, -1; je 1f; nop; 1:"},
    {"cmp r15, -1; jb 1f; int3; 1:"},
    {"mov ecx, 3; 1: loop 1b"},
    {"jmp 1f; int3; 1:"},
    {"call 1f; jmp 2f; 1: ret; 2:"},
    {"lea rax, [rip + 1f]; call rax; jmp 2f; 1: ret; 2:", "target"},
    {"lea rax, [rip + 1f]; mov [rdi + 8192], rax; jmp [rdi + 8192]; int3; 1:", "target"},
};

struct Mixes {
  std::string kernels;
  std::vector<std::set<std::string>> edges;
};

Mixes draw_mixes() {
  std::mt19937 random(15);
  Mixes mixes;
  while (mixes.edges.size() < 320) {
    std::string body;
    auto& edges = mixes.edges.emplace_back();
    for (auto count = 2 + random() % 3; count > 0; --count) {
      const auto& [code, edge] = ingredients[random() % std::size(ingredients)];
      for (auto copies = 1 + random() % 3; copies > 0; --copies) body += fmt::format("{}; ", code);
      if (!edge.empty()) edges.emplace(edge);
    }
    mixes.kernels += x86_kernel(fmt::format("mix{}", mixes.edges.size()), body, "", "unroll = 1\n");
  }
  return mixes;
}

std::map<std::string, double> readings_by_name(const Recording& recording, std::size_t kernel) {
  std::map<std::string, double> values;
  for (std::size_t i = 0; i < recording.events.size(); ++i)
    values[recording.events[i].name] = recording.kernels[kernel].readings.at(i).value.value();
  return values;
}

/// By the tracer. Every branch in a mix is predictable.
std::map<std::string, double> true_counts(const Recording& traced, std::size_t kernel) {
  std::map<std::string, double> counts{{"mispredicted_branches", 0}, {"mispredicted_indirect_branches", 0}};
  for (const auto& [name, value] : readings_by_name(traced, kernel))
    counts[name.substr(name.find('.') + 1)] = value;
  derive_quantities(shipped_quantities(), counts);
  return counts;
}

}  // namespace

void expect_to_hold_on_mixes(const std::string& machine, const Json& fits) {
  const auto mixes = draw_mixes();
  const OwnSuite suite(mixes.kernels);
  std::set<std::string> events;
  for (const auto& fit : fits) {
    for (const auto& [name, weight] : fit["terms"].items()) events.insert(name);
  }
  const auto record = [&](const std::string& option, const std::string& value) {
    const auto result = run_program(on_pmu(
        machine, {"cat-run", suite.path("suite.toml"), "-o", suite.path("out"), "--json", option, value}));
    return read_recording(json_of(result)["recording"].get<std::string>());
  };
  const auto traced = record("--source", "traced");
  const auto counted = record("--events", join(std::vector(events.begin(), events.end()), ","));

  for (const auto& fit : fits) {
    const auto& quantity = *find_quantity(shipped_quantities(), fit["quantity"].get<std::string>());
    const auto is_excused = [&](const std::string& edge) {
      return fit["caveats"].dump().find(edge + '"') != std::string::npos;
    };
    if (!true_counts(traced, 0).contains(quantity.name)) continue;
    int checked = 0;
    for (std::size_t mix = 0; mix < mixes.edges.size(); ++mix) {
      if (std::ranges::any_of(mixes.edges[mix], is_excused)) continue;
      const auto values = readings_by_name(counted, mix);
      double measured = 0;
      for (const auto& [name, weight] : fit["terms"].items())
        measured += weight.get<double>() * values.at(name);
      const double expected = true_counts(traced, mix).at(quantity.name);
      ASSERT_NEAR(measured, expected, 0.01 * expected + 50 * counted.kernels[mix].resolution)
          << quantity.name << " = " << fit["terms"] << " on\n"
          << split(mixes.kernels, '\n')[6 * mix + 3];
      ++checked;
    }
    EXPECT_GE(checked, 100) << quantity.name;
  }
}

}  // namespace catkit::test
