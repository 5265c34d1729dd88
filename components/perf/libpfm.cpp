#include "catkit/components/perf/libpfm.hpp"

#include <dlfcn.h>
#include <linux/perf_event.h>  // before libpfm4's header, which otherwise declares its own copy
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/vendor_library.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

/// Loading libpfm4 relocates its tables, which takes longer than all the rest of start-up.
struct Libpfm {
  void* library = load_library("libpfm.so.4");

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CATKIT_PFM_FUNCTION(name) \
  decltype(&pfm_##name) name = reinterpret_cast<decltype(&pfm_##name)>(::dlsym(library, "pfm_" #name))

  CATKIT_PFM_FUNCTION(initialize);
  CATKIT_PFM_FUNCTION(terminate);
  CATKIT_PFM_FUNCTION(strerror);
  CATKIT_PFM_FUNCTION(get_event_next);
  CATKIT_PFM_FUNCTION(get_event_info);
  CATKIT_PFM_FUNCTION(get_event_attr_info);
  CATKIT_PFM_FUNCTION(get_os_event_encoding);

#undef CATKIT_PFM_FUNCTION
  // NOLINTEND(bugprone-macro-parentheses)

  std::vector<PfmPmu> pmus;
  std::map<std::string, int> first_events;
  std::map<int, std::vector<PfmName>> names;  ///< by event
  bool encodes_inactive = false;

  Libpfm() {
    if (library == nullptr || initialize() != PFM_SUCCESS) return;
    // The installed library may have more tables than the header that this was built with.
    constexpr unsigned most_tables = 4096;
    const auto info_of =
        reinterpret_cast<int (*)(unsigned, pfm_pmu_info_t*)>(::dlsym(library, "pfm_get_pmu_info"));
    for (unsigned id = 0; id < most_tables; ++id) {
      pfm_pmu_info_t info{.size = sizeof info};
      if (info_of(id, &info) != PFM_SUCCESS) continue;
      pmus.push_back({.name = info.name,
                      .description = info.desc,
                      .core = info.type == PFM_PMU_TYPE_CORE,
                      .architectural = info.is_dfl != 0,
                      .present = info.is_present != 0,
                      .counters = info.num_cntrs,
                      .fixed_counters = info.num_fixed_cntrs});
      first_events[info.name] = info.first_event;
    }
  }
};

Libpfm& libpfm() { return lasting<Libpfm>(); }

PfmOutcome outcome_of(int error) {
  if (error == PFM_ERR_NOTFOUND || error == PFM_ERR_INVAL) return PfmOutcome::unknown_event;
  if (error == PFM_ERR_ATTR) return PfmOutcome::unknown_unit_mask;
  if (error == PFM_ERR_UMASK) return PfmOutcome::missing_unit_mask;
  return error == PFM_ERR_NOTSUPP ? PfmOutcome::not_encodable : PfmOutcome::bad_combination;
}

/// The event and its unit masks.
std::vector<PfmName> read_names_of_event(int index) {
  pfm_event_info_t event{.size = sizeof event};
  if (libpfm().get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) return {};
  const std::string description = event.desc != nullptr ? event.desc : "";
  std::vector<PfmName> names{{event.name, description, event.equiv != nullptr}};
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t mask{.size = sizeof mask};
    if (libpfm().get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS) continue;
    if (mask.type != PFM_ATTR_UMASK) continue;
    names.front().needs_mask = true;
    names.push_back({std::string(event.name) + ":" + mask.name,
                     description + ": " + (mask.desc != nullptr ? mask.desc : ""),
                     event.equiv != nullptr || mask.equiv != nullptr});
  }
  return names;
}

/// Kept, since libpfm4 takes milliseconds over an event with many unit masks, and encoding each needs them
/// all.
const std::vector<PfmName>& names_of_event(int index) {
  auto& names = libpfm().names[index];
  if (names.empty()) names = read_names_of_event(index);
  return names;
}

/// Whether the name has this modifier, with or without a value.
bool has_modifier(std::string_view name, std::string_view modifier) {
  return std::ranges::any_of(split(name, ':'), [&](std::string_view part) {
    return equal_ignoring_case(part.substr(0, part.find('=')), modifier);
  });
}

PfmEncoding encode_with_libpfm(const std::string& name) {
  // libpfm4 would encode what comes before a comma and ignore the rest.
  if (libpfm().pmus.empty() || name.find(',') != std::string::npos) return {.problem = "event not found"};
  perf_event_attr attr{};
  attr.size = sizeof attr;
  char* full_name = nullptr;
  pfm_perf_encode_arg_t request{.attr = &attr, .fstr = &full_name, .size = sizeof request};
  const int error =
      libpfm().get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
  if (error != PFM_SUCCESS) return {.outcome = outcome_of(error), .problem = libpfm().strerror(error)};

  PfmEncoding result{.outcome = PfmOutcome::encoded,
                     .full_name = full_name,
                     .type = attr.type,
                     .config = {attr.config, attr.config1, attr.config2}};
  std::free(full_name);
  result.pmu = result.full_name.substr(0, result.full_name.find(':'));
  // Any mode modifier turns the default modes off, so `:u=0` alone leaves none.
  if (attr.exclude_kernel != 0 && attr.exclude_user != 0) {
    return {.outcome = PfmOutcome::bad_combination,
            .problem = "its modifiers leave neither user nor kernel mode to count; end it in :u, :k or :uk"};
  }
  if (attr.exclude_kernel != attr.exclude_user) {
    result.mode = attr.exclude_user != 0 ? Mode::kernel : Mode::user;
  } else if (has_modifier(name, "u") && has_modifier(name, "k")) {
    result.mode = Mode::both;
  }
  const auto asked = name.find("::") == std::string::npos ? name : name.substr(name.find("::") + 2);
  for (const auto& known : names_of_event(request.idx)) {
    if (result.description.empty() || equal_ignoring_case(known.name, asked))
      result.description = known.description;
  }
  return result;
}

}  // namespace

const std::vector<PfmPmu>& pfm_pmus() {
  const CatalogLock lock;
  return libpfm().pmus;
}

const PfmPmu* find_pfm_pmu(std::string_view name) {
  return find_ignoring_case(pfm_pmus(), name, &PfmPmu::name);
}

std::vector<PfmName> pfm_names(std::string_view pmu) {
  const CatalogLock lock;
  const auto* table = find_pfm_pmu(pmu);
  if (table == nullptr) return {};
  std::vector<PfmName> names;
  for (int index = libpfm().first_events[table->name]; index != -1; index = libpfm().get_event_next(index)) {
    for (const auto& name : names_of_event(index)) names.push_back(name);
  }
  return names;
}

PfmEncoding pfm_encode(std::string_view name) {
  const CatalogLock lock;
  if (const auto end = name.find("::"); end != std::string_view::npos) {
    const auto* table = find_pfm_pmu(name.substr(0, end));
    if (table == nullptr) return {.outcome = PfmOutcome::unknown_pmu, .problem = "libpfm4 has no such table"};
    if (!table->present)
      return {.outcome = PfmOutcome::not_encodable, .problem = "that table is for another machine"};
  }
  return encode_with_libpfm(std::string(name));
}

PfmEncoding pfm_encode_offline(std::string_view pmu, std::string_view name) {
  const CatalogLock lock;
  const auto* table = find_pfm_pmu(pmu);
  if (table == nullptr) return {.outcome = PfmOutcome::unknown_pmu, .problem = "libpfm4 has no such table"};
  if (!std::exchange(libpfm().encodes_inactive, true)) {
    // libpfm4 takes this setting from the environment alone, and only while it initialises.
    constexpr const char* setting = "LIBPFM_ENCODE_INACTIVE";
    const bool was_set = std::getenv(setting) != nullptr;
    libpfm().terminate();
    ::setenv(setting, "1", 0);
    libpfm().initialize();
    if (!was_set) ::unsetenv(setting);
  }
  return encode_with_libpfm(table->name + "::" + std::string(name));
}

}  // namespace catkit
