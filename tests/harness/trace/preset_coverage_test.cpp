#include <fmt/core.h>

#include <cmath>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/presets/standard.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/tests/harness/trace/modelled_pmu.hpp"

namespace catkit::test {
namespace {

/// As it expands on a typical server.
Suite shipped_suite(const std::string& name) {
  static constexpr Hierarchy server{.l1d = {1 << 15, 1 << 15},
                                    .l1i = {1 << 15, 1 << 15},
                                    .l2 = {1 << 20, 1 << 20},
                                    .l3 = {1 << 25, 1 << 25},
                                    .tlb = {2048, 2048},
                                    .huge_page_bytes = 1 << 21,
                                    .memory_bytes = 1 << 28};
  return read_suites(list_suites(std::vector{name}), {{"sve_bits", 256}},
                     []() -> const Hierarchy& { return server; });
}

/// The standard presets that the suite fits and that one of its core kernels exercises.
std::vector<Quantity> tested_presets(const Suite& suite) {
  auto presets = suite.wanted;
  std::erase_if(presets, [&](const Quantity& quantity) {
    return !is_standard_preset(quantity.preset) ||
           std::ranges::none_of(suite.kernels, [&](const Kernel& kernel) {
             const auto count = kernel.expect.find(quantity.name);
             return count != kernel.expect.end() && count->second > 0 &&
                    edge_of(kernel.edges, quantity) == nullptr;
           });
  });
  return presets;
}

/// A quantity that is derived as just one other means the same as that one.
std::string meaning_of(const Quantity& quantity) {
  const bool synonym = quantity.derived && quantity.derived->steps().size() == 1;
  return synonym ? meaning_of(*find_quantity(shipped_quantities(), quantity.derived->names()[0]))
                 : quantity.name;
}

/// Whether on some kernel no one reading could be within the tolerance of both. NaN stands for unknown.
bool tells_apart(const std::map<std::string, std::vector<double>>& counts, const Quantity& a,
                 const Quantity& b) {
  return !std::ranges::equal(counts.at(a.name), counts.at(b.name), [&](double x, double y) {
    return !std::isgreater(std::abs(x - y), a.tolerance.relative * x + b.tolerance.relative * y);
  });
}

/// A PMU with an event for each quantity, named for it. Where a kernel leaves that unknown, it reads
/// nonsense.
Recording perfect_recording(const Suite& suite, const std::string& arch, const std::string& cpu_id) {
  Recording recording{.source = Origin::hardware, .pmu = "model", .quantities = suite.wanted};
  for (const auto& quantity : suite.quantities) recording.events.push_back({quantity.name});
  for (auto kernel : suite.kernels) {
    if (std::exchange(kernel.arch, host_arch) != arch ||
        !why_skipped(kernel, {cpu_id, "", kernel.features}).empty())
      continue;
    auto& row = recording.kernels.emplace_back(
        RecordedKernel{.name = kernel.name,
                       .family = kernel.family,
                       .edges = kernel.edges,
                       .held_out = kernel.held_out,
                       .expect = expect_per_iteration(kernel, suite.quantities)});
    row.resolution = row.expect.at("instructions") / 100'000;
    for (const auto& event : recording.events) {
      const auto nonsense =
          static_cast<double>(std::hash<std::string>{}(kernel.name + event.name) % 1000) / 7;
      row.readings.push_back(
          {row.expect.contains(event.name) ? row.expect[event.name] : nonsense, 0, Status::counted});
    }
  }
  return recording;
}

}  // namespace

TEST(Presets, SeventyHaveAMeaningAndKernels) {
  const auto presets = tested_presets(shipped_suite("all"));
  std::set<std::string> meanings;
  for (const auto& each : presets) meanings.insert(meaning_of(each));
  fmt::print("{} presets, with {} different meanings\n", presets.size(), meanings.size());
  EXPECT_GE(presets.size(), 70);
  const auto* spatters =
      "L1_DCM L2_DCM L3_DCM L3_TCM TLB_DM TLB_TL FUL_CCY TOT_CYC TOT_IIS TOT_INS VEC_INS LD_INS VEC_SP "
      "VEC_DP";
  for (const auto name : words(spatters))
    EXPECT_NE(find_quantity(presets, "PAPI_" + std::string(name)), nullptr) << name;
}

TEST(Presets, AnyTwoWithDifferentMeaningsDifferOnSomeKernel) {
  const auto suite = shipped_suite("all");
  const auto presets = tested_presets(suite);
  std::map<std::string, std::vector<double>> counts;
  for (const auto& kernel : suite.kernels) {
    const auto row = expect_per_iteration(kernel, suite.quantities);
    for (const auto& each : presets)
      counts[each.name].push_back(row.contains(each.name) ? row.at(each.name) : NAN);
  }
  for (const auto& a : presets) {
    for (const auto& b : presets) {
      if (a.preset >= b.preset || meaning_of(a) == meaning_of(b)) continue;
      EXPECT_TRUE(tells_apart(counts, a, b)) << a.preset << " and " << b.preset;
    }
  }
}

TEST(Presets, TheManualGivesEachItsMeaningOrTheReasonThatItHasNone) {
  const auto manual = read_file(source_path("docs/suites.md"));
  const auto others = manual.find("## Presets with no kernel");
  const auto presets = tested_presets(shipped_suite("all"));
  for (const auto& name : standard_presets().names) {
    const auto* quantity = find_quantity(presets, name);
    const auto row = quantity != nullptr
                         ? fmt::format("| `{}` | `{}` | {} |", name, quantity->name, quantity->description)
                         : "";
    EXPECT_LT(manual.find(row), others) << row;
    EXPECT_EQ(manual.find("`" + name + "`", others) == std::string::npos, quantity != nullptr) << name;
  }
}

TEST(Presets, EachSuiteHasTheEvidenceToVerifyAnEventThatIsRight) {
  struct Case {
    const char* suite;
    const char* arch;
    const char* cpu;
    const char* absent;  // what that CPU has no kernel for
  };
  for (const auto& each :
       {Case{"vector", "x86_64", "", "vector_sve_instructions"},
        {"vector", "aarch64", "", "vector_256_instructions vector_512_instructions"},
        {"branch", "x86_64", "", ""},
        {"branch", "aarch64", "", ""},
        {"gather", "x86_64", "", ""},
        {"gather", "aarch64", "", ""},
        {"instructions", "x86_64", "GenuineIntel-6-55", "PAPI_CSR_TOT PAPI_CSR_SUC PAPI_CSR_FAL"},
        {"instructions", "aarch64", "arm-41-D40", "PAPI_FUL_CCY"},
        {"instructions", "aarch64", "arm-46-001", "PAPI_STL_CCY"}}) {
    for (const auto& [name, fit] :
         fits_of(perfect_recording(shipped_suite(each.suite), each.arch, each.cpu))) {
      SCOPED_TRACE(fmt::format("{} on {} {}: {}", each.suite, each.arch, each.cpu, fit.dump()));
      const bool absent = std::ranges::count(words(each.absent), name) > 0;
      EXPECT_EQ(fit["verdict"], absent ? "undetermined" : "verified");
      if (absent) continue;
      auto found = fit["alternatives"];
      found.push_back(fit["terms"]);
      EXPECT_THAT(found, testing::Contains(Json{{fit["quantity"], 1}}));
    }
  }
}

}  // namespace catkit::test
