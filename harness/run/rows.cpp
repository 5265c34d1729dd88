#include "catkit/harness/run/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// The same for Linux's name of a flag and for the vendor's: sse4_2 and SSE4.2, pni and SSE3.
std::string flag_key(std::string flag) {
  std::erase_if(flag, [](char c) { return c == '_' || c == '.' || c == '-'; });
  return flag == "sse3" ? "pni" : flag == "neon" ? "asimd" : flag;
}

std::vector<std::string> missing_features(const Kernel& kernel, const Cpu& cpu) {
  std::vector<std::string> missing;
  for (const auto& feature : kernel.features) {
    const bool has = std::ranges::count(cpu.flags, feature) > 0 ||
                     std::ranges::count(cpu.flags, flag_key(feature), flag_key) > 0;
    if (!has && std::ranges::count(missing, feature) == 0) missing.push_back(feature);
  }
  return missing;
}

std::string why_foreign(const Kernel& kernel, const Cpu& cpu, std::string_view arch) {
  if (kernel.arch != arch)
    return "written for " + kernel.arch + (kernel.arch == "ptx" ? ", which needs the source gpu" : "");
  return kernel.cpus.empty() || cpu_matches(kernel.cpus, cpu.id) ? ""
                                                                 : "its counts are not known for " + cpu.id;
}

}  // namespace

std::string why_skipped(const Kernel& kernel, const Cpu& cpu, std::string_view arch) {
  if (auto why = why_foreign(kernel, cpu, arch); !why.empty()) return why;
  const auto missing = missing_features(kernel, cpu);
  return missing.empty() ? "" : (arch == "ptx" ? "this GPU lacks " : "this CPU lacks ") + join(missing);
}

std::vector<RecordedKernel> kernel_rows(const Suite& suite, const Cpu& cpu, std::string_view arch) {
  std::vector<RecordedKernel> rows;
  for (const auto& kernel : suite.kernels) {
    rows.push_back({.name = kernel.name,
                    .family = kernel.family,
                    .parameters = kernel.parameters,
                    .edges = kernel.edges,
                    .held_out = kernel.held_out,
                    .expect = expect_per_iteration(kernel, suite.quantities)});
    if (!kernel.part.empty()) rows.back().part = kernel.part;
    if (!kernel.leeway.empty()) {
      for (auto& [name, count] : rows.back().leeway.emplace(kernel.leeway))
        count *= static_cast<double>(kernel.passes.size());
    }
    const auto reason = why_skipped(kernel, cpu, arch);
    if (reason.empty()) continue;
    skip_kernel(rows.back(), reason);
    if (why_foreign(kernel, cpu, arch).empty()) rows.back().lacks = missing_features(kernel, cpu);
  }
  return rows;
}

std::vector<std::size_t> working_rows(const Recording& recording) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < recording.kernels.size(); ++index) {
    if (recording.kernels[index].status == KernelStatus::ok) indices.push_back(index);
  }
  return indices;
}

std::vector<std::string> kernel_failures(const Recording& recording) {
  std::vector<std::string> reasons;
  for (const auto& kernel : recording.kernels) {
    if (kernel.status == KernelStatus::failed && kernel.not_reached != true) reasons.push_back(kernel.reason);
  }
  return reasons;
}

void fail_kernel(RecordedKernel& row, const Kernel& kernel, std::string_view cause) {
  row.status = KernelStatus::failed;
  row.reason = fmt::format("{}: kernel \"{}\" {}", kernel.where.text(), kernel.name, cause);
  row.readings.clear();
}

void skip_kernel(RecordedKernel& row, std::string_view cause) {
  row.status = KernelStatus::skipped;
  row.reason = cause;
  row.readings.clear();
}

void forgo_kernel(Recording& recording, std::size_t index, std::string_view cause) {
  auto& row = recording.kernels[index];
  skip_kernel(row, cause);
  for (const auto& quantity : recording.quantities) {
    const auto count = row.expect.find(quantity.name);
    if (count == row.expect.end() || edge_of(row.edges, quantity) != nullptr) continue;
    // A kernel for one part of a miss count is no loss to other quantities.
    if (!row.part) {
      recording.untested[quantity.name].push_back(row.name);
    } else if (quantity.miss && count->second > 0) {
      add_once(recording.untested[quantity.name], *row.part);
    }
  }
}

}  // namespace catkit
