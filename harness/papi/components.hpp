// The engine's components as PAPI numbers them, and what a program has set for each.
#pragma once

#include <map>
#include <string_view>

#include "catkit/harness/engine/names.hpp"
#include "catkit/harness/papi/include/papi.h"

namespace catkit::papi {

/// Whether it is one of PAPI's names for component 0.
bool is_perf(std::string_view name);
std::string_view component_name(int component);
/// Presets and formulas belong to component 0, as in PAPI.
int component_of(const Event& event);
void require_component(int component);
bool is_disabled(int component);

/// For event sets that are given this component from now on.
struct Defaults {
  int domain = PAPI_DOM_USER;
  int granularity = PAPI_GRN_THR;
};
/// Hold the CatalogLock for these three.
Defaults defaults_of(int component);
void set_defaults(int component, Defaults defaults);
/// Maps 0 to the code of the first native event, and each code to the next.
const std::map<int, int>& listing_of(int component, bool afresh);

/// What PAPI_MAX_MPX_CTRS reports. Programs size arrays by it; the engine has no such limit.
inline constexpr int most_multiplexed = 384;
int counters_of(int component);
const PAPI_component_info_t& component_info(int component);

void reset_components();

}  // namespace catkit::papi
