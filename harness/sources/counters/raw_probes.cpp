#include "catkit/harness/sources/counters/raw_probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <random>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/counters/raw_search.hpp"

namespace catkit {
namespace {

/// Each probe runs every kernel briefly, in its own proportions.
class Probes {
 public:
  explicit Probes(std::span<const Runnable> kernels) {
    std::mt19937 random(1);
    std::size_t taken = 0;
    for (const auto& each : kernels) {
      // All are loaded at once. Together the smaller footprints already miss every cache and the TLB.
      const auto& memory = each.kernel->memory;
      const auto bytes = std::max(memory.bytes, memory.pages == PageSize::huge ? 2 * mebibyte : 0);
      if (bytes > 8 * mebibyte || (bytes > mebibyte && (taken += bytes) > 192 * mebibyte)) continue;
      auto& member = members_.emplace_back(*each.kernel, each.code);
      // From a fiftieth to a tenth of its shortest run.
      for (auto& count : member.iterations) count = 1 + each.lengths[0] * (1 + random() % 5) / 50;
      member.iterations.back() = member.iterations.front();
    }
  }

  void run(std::size_t probe) {
    still_alive();
    for (auto& member : members_) member.program.run(member.iterations[probe]);
  }

 private:
  struct Member {
    Member(const Kernel& kernel, std::string_view code) : program(kernel, code) {}
    Program program;
    std::array<std::uint64_t, raw_probes> iterations{};
  };

  std::list<Member> members_;
};

int field_width(const SysfsPmu& pmu, std::string_view term) {
  const auto field = pmu.format.find(term);
  return field == pmu.format.end() ? 0 : field->second.width();
}

EventInfo raw_info(const SysfsPmu& pmu, RawCode code) {
  ConfigWords config{};
  pmu.format.at("event").put(code.event, config);
  if (code.mask != 0) pmu.format.at("umask").put(code.mask, config);
  return host_catalog().raw_event(&pmu, config).info;
}

/// Adds to `unread` the codes that opened, but did not stay on the PMU.
std::vector<Signature> count_codes(const SysfsPmu& pmu, std::span<const RawCode> codes,
                                   const GroupLimits& limits, Probes& mixes, std::size_t probes,
                                   std::size_t& unread) {
  still_alive();
  const auto names = texts_of(codes, [&](RawCode code) { return raw_info(pmu, code).name; });
  std::map<std::string, Signature> counted;
  const auto plan = plan_groups(names, limits.size,
                                [&](const EventGroup& group) { return try_group(group, limits.spare); });
  unread += std::ranges::count(plan.refused, Status::not_scheduled, &DroppedEvent::status);
  for (const auto& events : plan.groups) {
    CountedGroup group(events);
    const CountedRun run = [&](std::uint64_t probe, std::span<double> counts) {
      return group.count([&] { mixes.run(probe); }, counts);
    };
    std::vector<double> counts(events.size());
    std::vector<Signature> found(events.size());
    for (std::size_t probe = 0; probe < probes && run_with_retries(run, probe, counts); ++probe) {
      for (std::size_t i = 0; i < events.size(); ++i) found[i].push_back(counts[i]);
    }
    if (found[0].size() < probes) {
      unread += events.size();
      continue;
    }
    for (std::size_t i = 0; i < events.size(); ++i) counted[events[i]] = std::move(found[i]);
  }
  return transformed(names, [&](const std::string& name) { return counted[name]; });
}

}  // namespace

RawEvents find_raw_events(const SysfsPmu& pmu, std::span<const Runnable> kernels, const GroupLimits& limits,
                          const RunOptions& options) {
  if (field_width(pmu, "event") == 0)
    return {.caveats = {"no raw codes were tried: sysfs does not say how this PMU encodes events"}};
  const auto work = [&] {
    std::optional<Untimed> building(std::in_place);
    Probes mixes(kernels);
    building.reset();
    std::size_t unread = 0;
    const auto start = std::chrono::steady_clock::now();
    const auto seconds = [&] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const auto count = [&](std::span<const RawCode> codes, std::size_t probes) {
      options.progress("searching raw codes", static_cast<std::size_t>(seconds()),
                       1 + static_cast<std::size_t>(options.raw_seconds));
      return count_codes(pmu, codes, limits, mixes, probes, unread);
    };
    auto found = search_raw_codes({field_width(pmu, "event"), field_width(pmu, "umask"), count, seconds},
                                  options.raw_seconds);
    if (unread > 0) {
      found.not_reached.push_back(fmt::format(
          "the raw sweep has no count for {}: the counters were in other use", count_of(unread, "code")));
    }
    const char finished = found.in_time && unread == 0 ? 1 : 0;
    return pack(found.candidates) + pack(std::vector{finished}) + join(found.not_reached, "\n");
  };
  const auto failed = [](const std::string& cause) { throw Unavailable("the raw sweep failed: " + cause); };
  const auto packed = run_in_child(work, failed, options.time_limit);
  if (!packed) return {};
  std::string_view bytes = *packed;
  RawEvents result;
  for (const auto code : unpack<RawCode>(bytes)) {
    const auto info = raw_info(pmu, code);
    result.events.push_back({info.name, info.encoding, info.generic});
  }
  result.finished = unpack<char>(bytes)[0] != 0;
  if (!bytes.empty()) result.caveats = texts_of(split(bytes, '\n'));
  return result;
}

}  // namespace catkit
