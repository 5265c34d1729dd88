#include "catkit/harness/run/resumption.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// All but the code that decides what a kernel does. The bindings stop compiling when a field is added.
std::string surroundings_of(const Kernel& kernel, std::size_t other_cores) {
  const auto& [fill, bytes, pages, stride, order, block, stagger, hops, nops, orders, node] = kernel.memory;
  const auto& [entries, count, bits, entry_order, range, step, share] = kernel.table;
  const auto listed = [](auto... values) { return (fmt::format(" {}", static_cast<double>(values)) + ...); };
  return listed(fill, bytes, pages, stride, order, block, stagger, hops, nops) +
         listed(entries, count, bits, entry_order, range, step, share) +
         listed(kernel.float_bits, kernel.channel, kernel.warm_up, kernel.least_passes,
                kernel.all_cores ? other_cores : 0) +
         listed(orders, node) + (kernel.partner ? listed(kernel.partner->core, kernel.partner->passes) : "");
}

std::string kernel_difference(const Recording& earlier, const Recording& now) {
  if (!std::ranges::equal(earlier.kernels, now.kernels, {}, &RecordedKernel::name, &RecordedKernel::name))
    return "the suite's kernels have changed since";
  // An event that was dropped as silent counts as zero on every kernel, also on those with no readings yet.
  const bool screened = std::ranges::count(earlier.dropped, Status::counted, &DroppedEvent::status) > 0;
  for (std::size_t i = 0; i < now.kernels.size(); ++i) {
    const auto& before = earlier.kernels[i];
    if (now.kernels[i].status != KernelStatus::ok || (before.readings.empty() && !screened)) continue;
    if (before.status != KernelStatus::ok && before.not_reached != true)
      return fmt::format("kernel \"{}\" did not run when the silent events were dropped", before.name);
    if (!before.digest) return "the recording is too old to tell whether its kernels have changed";
    if (before.digest != now.kernels[i].digest || before.expect != now.kernels[i].expect)
      return fmt::format("kernel \"{}\" has changed since", before.name);
  }
  return "";
}

void refuse_resuming(const std::string& difference) {
  if (!difference.empty()) throw InputError({"--resume"}, difference + "; run without it to measure afresh");
}

}  // namespace

bool is_same_job(const Recording& a, const Recording& b) {
  return a.source == b.source && a.suite == b.suite && a.machine.core_type == b.machine.core_type;
}

std::string machine_difference(const Recording& earlier, const Recording& now) {
  const std::array<std::array<std::string, 3>, 3> traits{
      {{"host", earlier.machine.host, now.machine.host},
       {"CPU", earlier.machine.cpu_id, now.machine.cpu_id},
       {"Linux", text_at(earlier.versions, "linux"), text_at(now.versions, "linux")}}};
  for (const auto& [trait, before, here] : traits) {
    if (before != here) return fmt::format("the recording is of {} {}, and this is {}", trait, before, here);
  }
  return earlier.machine.conditions == now.machine.conditions
             ? ""
             : "the recording was made under other conditions, such as the SVE length";
}

std::string digest_of(const Kernel& kernel, std::string_view code, std::size_t other_cores) {
  // 64-bit FNV-1a, since std::hash may differ from one build to the next.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : std::string(code) + surroundings_of(kernel, other_cores))
    hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

const Recording* run_to_resume(std::span<const Recording> interrupted_runs, const Recording& now) {
  for (const auto& earlier : interrupted_runs) {
    if (!is_same_job(earlier, now)) continue;
    refuse_resuming(machine_difference(earlier, now));
    if (text_at(earlier.machine.facts, "events") != text_at(now.machine.facts, "events"))
      refuse_resuming("the recording is of other events");
    if (earlier.groups.empty()) return nullptr;
    refuse_resuming(kernel_difference(earlier, now));
    return &earlier;
  }
  return nullptr;
}

}  // namespace catkit
