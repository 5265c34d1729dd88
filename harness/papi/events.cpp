// The calls that look events up, describe them and list them.
#include <fnmatch.h>

#include <cstdio>

#include "catkit/harness/engine/trial.hpp"
#include "catkit/harness/formats/papi_formula.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/sets.hpp"
#include "catkit/harness/presets/quantity.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit::papi {
namespace {

unsigned categories_of(const std::string& preset) {
  constexpr std::pair<int, const char*> patterns[] = {
      {PAPI_PRESET_BIT_INS, "@(*_INS|*_IIS|VEC_*)"},
      {PAPI_PRESET_BIT_IDL, "@(*_IDL|*_?CY|*_STL|*_STAL)"},
      {PAPI_PRESET_BIT_BR, "@(BR*|BTAC_M)"},
      {PAPI_PRESET_BIT_CND, "@(CSR_*|BR_@(UCN|CN|TKN|NTK|MSP|PRC))"},
      {PAPI_PRESET_BIT_MEM, "@(MEM_*|LD_INS|SR_INS|LST_INS|LSU_IDL|CSR_*)"},
      {PAPI_PRESET_BIT_CACH, "@(L[123]_*|CA_*|PRF_DM)"},
      {PAPI_PRESET_BIT_L1, "L1_*"},
      {PAPI_PRESET_BIT_L2, "L2_*"},
      {PAPI_PRESET_BIT_L3, "L3_*"},
      {PAPI_PRESET_BIT_TLB, "TLB_*"},
      {PAPI_PRESET_BIT_FP, "@(F*_INS|FP*|?P_OPS|VEC_?P)"},
  };
  unsigned bits = 0;
  for (const auto& [bit, pattern] : patterns) {
    if (::fnmatch(pattern, preset.c_str() + sizeof "PAPI", FNM_EXTMATCH) == 0) bits |= bit;
  }
  return bits != 0 ? bits : PAPI_PRESET_BIT_MSC;
}

void put_description(PAPI_event_info_t& info, std::string_view text) {
  put_text(info.short_descr, text);
  put_text(info.long_descr, text);
}

void put_definition(PAPI_event_info_t& info, const Event& event) {
  const auto& entry = event.presets.front();
  // The table's names are for the reader; the codes stand for the encodings that are opened.
  const auto formula = event.presets.size() == 1 ? entry.preset.formula : Formula::parse(event.formula);
  const auto& opened = event.presets.size() == 1 ? entry.formula.names() : formula.names();
  PapiArithmetic arithmetic{.kind = "DERIVED_POSTFIX", .terms = formula.names()};
  try {
    arithmetic = papi_arithmetic(formula);
  } catch (const InputError&) {
    arithmetic.terms.resize(std::min(arithmetic.terms.size(), papi_most_terms));  // PAPI has no form for it
  }
  put_text(info.derived, arithmetic.kind);
  put_text(info.postfix, arithmetic.formula);
  for (const auto& term : arithmetic.terms) {
    const std::size_t position = std::ranges::find(formula.names(), term) - formula.names().begin();
    info.code[info.count] = native_code(position < opened.size() ? opened[position] : term);
    put_text(info.name[info.count++], term);
  }
  put_text(info.note, evidence_text(entry));
  if (!entry.preset.summary.empty()) put_text(info.short_descr, entry.preset.summary);
}

void fill_event_info(int code, PAPI_event_info_t& info) {
  const auto name = name_of_code(code);
  info = {.event_code = static_cast<unsigned>(code)};
  put_text(info.symbol, name);
  if (IS_PRESET(code)) {
    const auto* quantity = find_quantity(shipped_quantities(), name);
    put_description(info, quantity != nullptr ? quantity->description : name);
    put_text(info.derived, "NOT_DERIVED");
    info.event_type = categories_of(name);
    if (!is_available(code)) return;
  }
  const auto event = event_of(code);
  if (!event.description.empty()) put_description(info, event.description);
  info.component_index = component_of(event);
  put_text(info.units, form_of(event).unit);
  if (event.kind != EventKind::counter && event.kind != EventKind::sum)
    info.value_type = PAPI_VALUETYPE_ABSOLUTE;
  if (event.kind == EventKind::gauge) info.timescope = PAPI_TIMESCOPE_POINT;
  if (!event.presets.empty()) put_definition(info, event);
}

void query(int code) {
  require_init();
  if (!IS_NATIVE(code) && is_available(code)) return;
  const auto event = event_of(code);
  // Opening another component's events can disturb a device.
  if (component_of(event) != 0) return;
  const auto trial = try_events({name_of_code(code)});
  if (!trial.ran() && trial.status != Status::not_scheduled) throw Refused(trial.status, {}, trial.reason);
}

int next_preset(int& code, int modifier) {
  require(modifier >= PAPI_ENUM_EVENTS && modifier <= PAPI_PRESET_ENUM_FP, PAPI_EINVAL,
          "that modifier is not for presets");
  const int kind = code & PAPI_UE_MASK;
  const auto& names = IS_PRESET(code) ? standard_presets().names : user_events();
  for (std::size_t i = modifier == PAPI_ENUM_FIRST ? 0 : (code & PAPI_UE_AND_MASK) + 1; i < names.size();
       ++i) {
    const int next = kind | static_cast<int>(i);
    if (modifier == PAPI_PRESET_ENUM_AVAIL && !is_available(next)) continue;
    if (modifier > PAPI_PRESET_ENUM_AVAIL &&
        (!IS_PRESET(next) || (categories_of(names[i]) >> modifier & 1) == 0))
      continue;
    code = next;
    return PAPI_OK;
  }
  return PAPI_ENOEVNT;
}

/// Each unit mask is listed as an event, so no event has masks to step through.
int next_native(int& code, int modifier, int component) {
  if (modifier != PAPI_ENUM_FIRST && modifier != PAPI_ENUM_EVENTS) return PAPI_ENOEVNT;
  const auto& listing = listing_of(component, modifier == PAPI_ENUM_FIRST);
  const auto next = listing.find(modifier == PAPI_ENUM_FIRST ? 0 : code);
  if (next == listing.end()) return PAPI_ENOEVNT;
  code = next->second;
  return PAPI_OK;
}

int enumerate(int* code, int modifier, int component) {
  require_pointers(code);
  require_init();
  require_component(component);
  require((*code & PAPI_UE_MASK) != 0, PAPI_EINVAL, "start from PAPI_PRESET_MASK or PAPI_NATIVE_MASK");
  const CatalogLock lock;
  return IS_NATIVE(*code) ? next_native(*code, modifier, component) : next_preset(*code, modifier);
}

}  // namespace

extern "C" {

int PAPI_event_name_to_code(const char* name, int* event) {
  return guarded([&] {
    require_pointers(name, event);
    require_init();
    *event = code_of(name);
  });
}

int PAPI_event_code_to_name(int event, char* name) {
  return guarded([&] {
    require_pointers(name);
    std::snprintf(name, PAPI_MAX_STR_LEN, "%s", name_of_code(event).c_str());
  });
}

int PAPI_query_event(int event) {
  return guarded([&] { query(event); });
}

int PAPI_query_named_event(const char* name) {
  int event = 0;
  const int status = PAPI_event_name_to_code(name, &event);
  return status != PAPI_OK ? status : PAPI_query_event(event);
}

int PAPI_get_event_info(int event, PAPI_event_info_t* info) {
  return guarded([&] {
    require_pointers(info);
    require_init();
    fill_event_info(event, *info);
  });
}

int PAPI_get_event_component(int event) {
  return guarded([&] {
    const auto name = name_of_code(event);
    return IS_NATIVE(event) ? component_of(describe_event(name)) : 0;
  });
}

int PAPI_enum_cmp_event(int* event, int modifier, int component) {
  return guarded([&] { return enumerate(event, modifier, component); });
}

int PAPI_enum_event(int* event, int modifier) {
  const bool follows = event != nullptr && IS_NATIVE(*event) && modifier != PAPI_ENUM_FIRST;
  const int component = follows ? PAPI_get_event_component(*event) : 0;
  return component < 0 ? component : PAPI_enum_cmp_event(event, modifier, component);
}
}

}  // namespace catkit::papi
