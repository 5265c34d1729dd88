#include "catkit/components/perf/catalog.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/event_list.hpp"
#include "catkit/components/perf/terms.hpp"
#include "catkit/components/perf/tracepoint.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

/// One event, or the sum of the same event on several PMUs.
std::optional<PerfEvent> sum_of(std::vector<PerfEvent> parts) {
  if (parts.empty()) return std::nullopt;
  if (parts.size() == 1) return std::move(parts.front());
  const auto& first = parts.front().info;
  PerfEvent sum{.info = {.description = first.description,
                         .unit = first.unit,
                         .generic = first.generic,
                         .across_core_types = parts.front().core}};
  for (const auto& part : parts)
    sum.info.formula += fmt::format("{}{{{}}}", &part == parts.data() ? "" : " + ", part.info.name);
  return sum;
}

/// Adds it to the event's encoding, or to each event of its formula.
void add_suffix(EventInfo& event, std::string_view suffix) {
  if (!event.encoding.empty()) event.encoding += suffix;
  auto& formula = event.formula;
  for (auto end = formula.find('}'); end != std::string::npos;
       end = formula.find('}', end + suffix.size() + 1))
    formula.insert(end, suffix);
}

/// The boxes of a sum are each checked when they are looked up.
void set_cpu(PerfEvent& event, int cpu, const std::filesystem::path& root) {
  const auto refuse = [&name = event.info.name](std::string_view cause) {
    throw Refused(Status::unsupported, {name}, fmt::format("{}: {}", name, cause));
  };
  const auto package = package_of_cpu(root, cpu);
  if (!package) throw InputError(fmt::format("CPU {} is not online", cpu));
  if (event.info.formula.empty()) {
    if (!event.is_uncore()) refuse(":cpu= is for uncore events; for others, attach the set to that CPU");
    // Where each package has PMUs of its own, the kernel would ignore the CPU and count the other package.
    if (std::ranges::none_of(event.pmu->cpus, [&](int own) { return package_of_cpu(root, own) == package; }))
      refuse(fmt::format("that PMU is in another package than CPU {}", cpu));
  }
  event.cpu = cpu;
  add_suffix(event.info, fmt::format(":cpu={}", cpu));
}

/// What happens in the kernel is counted there, also when it is given by its code.
std::optional<Mode> own_mode(std::uint32_t type, const ConfigWords& config) {
  if (type == PERF_TYPE_TRACEPOINT) return Mode::both;
  if (type != PERF_TYPE_SOFTWARE) return std::nullopt;
  for (const auto& generic : generic_events()) {
    if (generic.type == type && generic.config[0] == config[0]) return generic.mode;
  }
  return std::nullopt;
}

}  // namespace

std::string_view mode_suffix(Mode mode) {
  return mode == Mode::user ? ":u" : mode == Mode::kernel ? ":k" : ":uk";
}

void set_mode(PerfEvent& event, Mode mode) {
  if (event.mode == Mode::both && mode == Mode::user)
    throw InputError("it happens in the kernel only, so in user mode it would always read zero");
  if (event.mode && event.mode != Mode::both && event.mode != mode)
    throw InputError("it gives its mode in two ways; end it in :u, :k or :uk alone");
  if (std::exchange(event.mode, mode) != mode) add_suffix(event.info, mode_suffix(mode));
}

PerfEvent PerfCatalog::raw_event(const SysfsPmu* pmu, const ConfigWords& config) {
  const CatalogLock lock;
  PerfEvent event{.type = pmu != nullptr ? pmu->type : std::uint32_t{PERF_TYPE_RAW},
                  .config = config,
                  .pmu = pmu,
                  .core = pmu == nullptr || pmu->core};
  event.one_core_type = event.core && hybrid();
  event.mode = own_mode(event.type, config);
  const auto qualifier = event.core && !event.one_core_type ? "" : pmu != nullptr ? pmu->name : "cpu";
  event.info.name = event.info.encoding = Encoding{config}.text(qualifier);
  event.info.description = "An event given by its code";
  if (pmu != nullptr && (pmu->name == "power" || pmu->name == "power_core"))
    event.info.stepping = rapl_stepping;
  if (pmu == nullptr || !pmu->core) return event;
  event.info.has_one_counter = has_pseudo_encoding(event);

  if (!generic_names_.contains(pmu)) {
    auto& names = generic_names_[pmu];
    for (const auto& named : sysfs_events(*pmu)) {
      if (auto generic = generic_name_of(named.name); !generic.empty())
        names[encode_terms(*pmu, named.terms)] = std::move(generic);
    }
  }
  if (const auto found = generic_names_[pmu].find(config); found != generic_names_[pmu].end())
    event.info.generic = found->second;
  return event;
}

const NamedEvent* PerfCatalog::find_named(const SysfsPmu& pmu, std::string_view name) {
  const auto* listed = find_ignoring_case(listed_events(pmu), name, &NamedEvent::name);
  return listed != nullptr ? listed : find_ignoring_case(sysfs_events(pmu), name, &NamedEvent::name);
}

PerfEvent PerfCatalog::from_named(const SysfsPmu& pmu, const NamedEvent& named, std::string_view more_terms) {
  auto event = raw_event(&pmu, encode_terms(pmu, fmt::format("{},{}", named.terms, more_terms)));
  event.info.description = named.description;
  event.info.unit = named.unit;
  event.info.kind = named.snapshot ? EventKind::gauge : EventKind::counter;
  event.scale = named.scale;
  // The bits alone would lose the scale. Only sysfs gives one, so the name needs no list either.
  if (named.scale != 1 || named.snapshot)
    event.info.encoding =
        fmt::format("{}/{}{}{}/", pmu.name, named.name, more_terms.empty() ? "" : ",", more_terms);
  return event;
}

PerfEvent PerfCatalog::from_terms(const SysfsPmu& pmu, std::string_view terms) {
  const auto first = split(terms, ',').front();
  if (const auto* named = find_named(pmu, trim(first)))
    return from_named(pmu, *named, terms.substr(std::min(terms.size(), first.size() + 1)));
  return raw_event(&pmu, encode_terms(pmu, terms));
}

std::optional<PerfEvent> PerfCatalog::find_on(const SysfsPmu* pmu, std::string_view name) {
  const bool core = pmu == nullptr || pmu->core;
  if (const auto* generic = find_generic_event(name); generic != nullptr && generic->core && core) {
    // By its code, so that it can share its one counter with the same event under another name.
    if (const auto* own =
            pmu != nullptr && generic->info.name == "ref-cycles" ? find_named(*pmu, name) : nullptr) {
      if (auto event = from_named(*pmu, *own); event.info.has_one_counter) return event;
    }
    auto event = *generic;
    event.pmu = pmu;
    if (pmu != nullptr && hybrid()) {
      event.one_core_type = true;
      event.config[0] |= std::uint64_t{pmu->type} << 32;
      // Arm's driver takes a PMU's type there only from Linux 6.6 on, but its own events at any age.
      for (const auto& own : sysfs_events(*pmu)) {
        if (pmu->name.starts_with("cpu_") || generic_name_of(own.name) != event.info.name) continue;
        event.type = pmu->type;
        event.config = encode_terms(*pmu, own.terms);
      }
      event.info.encoding = fmt::format("{}/{}/", pmu->name, event.info.name);
    }
    return event;
  }
  if (const auto* named = pmu != nullptr ? find_named(*pmu, name) : nullptr) return from_named(*pmu, *named);
  if (const auto raw = parse_raw_code(name)) return raw_event(pmu, {*raw});
  return core ? find_in_libpfm(pmu, name) : std::nullopt;
}

std::optional<PerfEvent> PerfCatalog::find_qualified(std::string_view pmu_name, std::string_view terms) {
  if (trim(terms).empty()) throw InputError("it has no terms");
  // "cpu" stands for the core PMU whatever its name, so that an encoding serves on any kernel.
  const bool any_core = pmu_name == "cpu" && !hybrid();
  std::vector<PerfEvent> parts;
  bool pmu_exists = false;
  for (const auto& pmu : pmus()) {
    if (any_core ? !pmu.core : !names_pmu(pmu_name, pmu)) continue;
    pmu_exists = true;
    const auto first = lower(trim(terms.substr(0, terms.find_first_of("=,"))));
    const bool has_terms =
        terms.find(',') != std::string_view::npos || pmu.format.contains(first) ||
        (terms.find('=') != std::string_view::npos && first.find(':') == std::string::npos);
    auto event = has_terms ? from_terms(pmu, terms) : find_on(&pmu, trim(terms));
    if (!event) continue;
    event->info.name = fmt::format("{}/{}/", pmu.name, terms);
    parts.push_back(std::move(*event));
  }
  if (!pmu_exists && any_core) {
    const auto name = fmt::format("cpu/{}/", terms);
    throw Refused(Status::unsupported, {name},
                  name + ": the kernel has no hardware PMU; cat-doctor says why");
  }
  if (!pmu_exists) {
    throw UnknownEvent(fmt::format("the kernel has no PMU \"{:.80}\"{}", pmu_name,
                                   suggestion(pmu_name, texts_of(pmus(), &SysfsPmu::name))));
  }
  return sum_of(std::move(parts));
}

std::optional<PerfEvent> PerfCatalog::find_plain(std::string_view name) {
  if (const auto* generic = find_generic_event(name); generic != nullptr && !generic->core) return *generic;
  // libpfm4 takes milliseconds to load, and most of its names for perf's events are perf's own.
  if (name.starts_with("perf::") && find_generic_event(name.substr(6)) != nullptr)
    return find_plain(name.substr(6));
  if (name.starts_with("mem:")) return parse_breakpoint(name.substr(4));
  if (const auto slash = name.find('/'); slash != std::string_view::npos) {
    if (name.find('/', slash + 1) != name.size() - 1) return std::nullopt;
    return find_qualified(name.substr(0, slash), name.substr(slash + 1, name.size() - slash - 2));
  }
  if (name.find_first_of(" +*(){}") != std::string_view::npos) return std::nullopt;
  if (upper(name).starts_with("TOPDOWN_")) {
    const auto shares = topdown_events();
    if (const auto* share = find_ignoring_case(shares, name, &EventInfo::name)) return PerfEvent{*share};
    if (upper(name).ends_with("_PERC")) {
      throw Refused(Status::unsupported, {std::string(name)},
                    fmt::format("{}: this PMU lacks that topdown metric; level 1 needs Intel Ice Lake or "
                                "later, and level 2 Sapphire Rapids or later",
                                name));
    }
  }

  const auto cores = core_pmus();
  if (cores.size() > 1 && parse_raw_code(name)) {
    throw InputError(
        fmt::format("a code means something else on each core type; write {}/{}/", cores[0]->name, name));
  }
  std::vector<PerfEvent> parts;
  const auto try_on = [&](const SysfsPmu* pmu, std::optional<PerfEvent> event) {
    if (event && pmu != nullptr) event->info.name = fmt::format("{}/{}/", pmu->name, name);
    if (event) parts.push_back(std::move(*event));
  };
  for (const auto* core : cores) try_on(core, find_on(core, name));
  if (cores.empty()) try_on(nullptr, find_on(nullptr, name));
  if (!parts.empty()) return sum_of(std::move(parts));
  for (const auto& pmu : pmus()) {
    if (!pmu.core) try_on(&pmu, find_on(&pmu, name));
  }
  // Instances of one kind of PMU add up; unrelated PMUs that share a name for an event do not.
  const auto kind = [](const PerfEvent& event) {
    return event.pmu->name.substr(0, event.pmu->name.find_last_not_of("0123456789"));
  };
  for (const auto& part : parts) {
    if (kind(part) != kind(parts.front()))
      throw InputError(fmt::format("it could be {} or {}", parts.front().info.name, part.info.name));
  }
  if (!parts.empty()) return sum_of(std::move(parts));
  if (auto tracepoint = find_tracepoint(root_, name)) return tracepoint;

  // What remains are libpfm4's other tables: its names for perf's events, and uncore PMUs.
  const auto encoding = pfm_encode(name);
  if (encoding.outcome == PfmOutcome::not_encodable)
    throw Refused(Status::unsupported, {std::string(name)}, fmt::format("{}: {}", name, encoding.problem));
  if (encoding.outcome == PfmOutcome::bad_combination) throw InputError(encoding.problem);
  if (encoding.outcome != PfmOutcome::encoded || find_pfm_pmu(encoding.pmu)->core) return std::nullopt;
  std::optional<PerfEvent> event;
  for (const auto& generic : generic_events()) {
    if (generic.type == encoding.type && generic.config == encoding.config)
      event = find_plain(generic.info.name);
  }
  for (const auto& pmu : pmus()) {
    if (!event && pmu.type == encoding.type) event = raw_event(&pmu, encoding.config);
  }
  if (event && encoding.mode) set_mode(*event, *encoding.mode);
  if (event) event->info.description = encoding.description;
  return event;
}

std::optional<PerfEvent> PerfCatalog::find(std::string_view name) {
  const CatalogLock lock;
  auto bare = name;
  const auto mode = take_mode(bare);
  const auto cpu = take_cpu(bare);
  auto event = find_plain(bare);
  if (!event) return std::nullopt;
  event->info.name = name;
  if (mode && mode != Mode::both && !event->has_modes()) {
    throw Refused(Status::unsupported, {std::string(name)},
                  fmt::format("{}: its PMU cannot tell user from kernel mode; leave the mode out", name));
  }
  if (cpu) set_cpu(*event, *cpu, root_);
  if (mode) set_mode(*event, *mode);
  return event;
}

}  // namespace catkit
