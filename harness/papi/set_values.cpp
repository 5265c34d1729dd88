// An event set's values as the long long that PAPI's callers read, accumulate and write.
#include <array>
#include <cmath>
#include <cstdio>
#include <map>

#include "catkit/base/lifetime.hpp"
#include "catkit/components/energy/power_limit.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

std::optional<long long> whole_number(const Value& value, const Form& form) {
  if (!value.has_number()) return std::nullopt;
  if (form.software_defined && !value.is_integer())
    return std::bit_cast<long long>(value.number().value_or(0));
  return (form.factor != 1 ? value.times_factor(form.factor) : value).integer();
}

SdeReading sde_reading(const Set& set, std::size_t position, const Value& value) {
  return read_sde(set.events.events()[position].name, set.members[position].resets_seen, value);
}

struct Number {
  std::optional<long long> bits;  ///< nothing if the count was not taken
  bool is_address = false;
};

Number number_for(const Set& set, std::size_t position, const Value& value) {
  const auto& member = set.members[position];
  const auto choose = [&](const SdeReading& reading) -> Number {
    const auto own = reading.hand_over();
    return {own ? own : whole_number(value, member.form), reading.is_address()};
  };
  if (!member.form.software_defined) return {whole_number(value, member.form)};
  return set.events.running() ? choose(sde_reading(set, position, value)) : choose(member.at_stop);
}

int report_lost(const Event& event, const Value& value) {
  char cause[PAPI_2MAX_STR_LEN];  // nothing is allocated, since this may be a signal handler
  // clang cannot link fmt's format_to against an fmt 9 that g++ built.
  std::snprintf(cause, sizeof cause, "%.200s is %s", event.name.c_str(), name_of(value.status()).data());
  return record_failure(PAPI_ECLOST, cause);
}

bool has_factors(const Set& set) {
  return std::ranges::any_of(set.members, [](const Member& member) { return member.form.factor != 1; });
}

/// By the name of the event in watts. Under the CatalogLock. PowerLimit itself sees to the exit.
auto& written_limits() { return lasting<std::map<std::string, PowerLimit>>(); }

/// `value` is in 1/`per_watt` watts.
void write_limit(const std::string& name, long long value, double per_watt, const Value& now) {
  const double watts = static_cast<double>(value) / per_watt;
  const auto held = written_limits().find(name);
  if (held == written_limits().end()) {
    // Programs write back all that they have read, with only some of it changed.
    if (now.integer() != value) written_limits().try_emplace(name, name, watts);
  } else if (std::llround(held->second.old_watts() * per_watt) == value) {
    written_limits().erase(held);
  } else {
    held->second.set(watts);
  }
}

/// Sets each limit among the set's events, and passes over the other values as PAPI does. A limit stays until
/// its old value is written or the process ends. False if the set has no limit.
bool write_power_limits(Set& set, const long long* values) {
  bool any = false;
  const auto& selection = set.events.selection();
  for (std::size_t i = 0; i < set.members.size(); ++i) {
    const auto native = selection.native_of(i);
    if (!native || !is_power_limit(selection.natives()[*native].name)) continue;
    const auto& event = selection.natives()[*native];
    const CatalogLock lock;
    const bool raw = event.unit == "uW";
    const double factor = set.members[i].form.factor;
    write_limit(raw ? event.name.substr(0, event.name.rfind(':')) : event.name, values[i], raw ? 1e6 : factor,
                set.events.read()[i].times_factor(factor));
    any = true;
  }
  return any;
}

/// The usual case, with no loop: every value is a whole count, taken throughout.
template <std::size_t Size>
[[gnu::flatten]] int store_exact(const Set& set, const Value* values, long long* out) noexcept {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Size; ++i) {
    if (values[i].status() != Status::counted || !values[i].is_integer()) [[unlikely]]
      return store_converted(set, values, out);
    out[i] = values[i].integer().value_or(not_counted);
  }
  return PAPI_OK;
}

}  // namespace

Form form_of(const Event& event) {
  // Whole joules, watts, volts and amperes are too coarse; these are the units of PAPI's own components.
  if (event.unit == "J" || event.unit == "Joules") return {"nJ", 1e9};
  if (event.unit == "W" || event.unit == "V" || event.unit == "A") return {"m" + event.unit, 1e3};
  return {.unit = event.unit, .software_defined = component_name(component_of(event)) == "sde"};
}

[[gnu::noinline]] int store_converted(const Set& set, const Value* values, long long* out) noexcept {
  int status = PAPI_OK;
  for (std::size_t i = 0; i < set.members.size(); ++i) {
    const auto number = number_for(set, i, values[i]).bits;
    out[i] = number.value_or(not_counted);
    if (!number) status = report_lost(set.events.events()[i], values[i]);
  }
  return status;
}

void Set::choose_storer() {
  constexpr std::array by_size{store_converted, store_exact<1>, store_exact<2>,
                               store_exact<3>,  store_exact<4>, store_exact<5>,
                               store_exact<6>,  store_exact<7>, store_exact<8>};
  const auto software_defined = [](const Member& member) { return member.form.software_defined; };
  const bool plain = !has_factors(*this) && std::ranges::none_of(members, software_defined);
  storer = members.size() < by_size.size() && plain ? by_size[members.size()] : store_converted;
}

void Set::note_zero() {
  for (std::size_t i = 0; i < members.size(); ++i) {
    auto& member = members[i];
    if (!member.form.software_defined) continue;
    member.resets_seen = zero_sde(events.events()[i].name);
    member.at_stop.since_reset.reset();
    if (member.at_stop.elements) member.at_stop.elements->clear();
  }
}

void Set::note_stop(std::span<const Value> values) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].form.software_defined) members[i].at_stop = sde_reading(*this, i, values[i]);
  }
}

void Set::restart_members() {
  for (auto& member : members) member.accumulated = Value::of_integer(0);
  note_zero();
}

int Set::accumulate(long long* totals) {
  const bool running = events.running();
  const auto values = running ? events.lap() : events.read();
  int status = PAPI_OK;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& form = members[i].form;
    // The caller's totals have no room for a mean's weight, and a zero there is no minimum.
    const bool is_kept = is_statistic(events.events()[i].kind) || is_statistic(values[i].kind()) ||
                         is_statistic(members[i].accumulated.kind());
    members_have_state = members_have_state || is_kept;
    const auto value = is_kept ? members[i].accumulated += values[i] : values[i];
    const auto [number, is_address] = number_for(*this, i, value);
    if (!number) {
      status = report_lost(events.events()[i], value);
    } else if (value.kind() != EventKind::counter || is_address) {
      totals[i] = *number;
    } else if (form.software_defined && !values[i].is_integer()) {
      totals[i] = std::bit_cast<long long>(std::bit_cast<double>(totals[i]) + std::bit_cast<double>(*number));
    } else {
      totals[i] = static_cast<long long>(static_cast<unsigned long long>(totals[i]) + *number);
    }
  }
  if (!running) events.reset();
  note_zero();
  return status;
}

void Set::write(const long long* values) {
  if (write_power_limits(*this, values)) return;
  require(!has_factors(*this), PAPI_ENOSUPP, "energy and power cannot be written");
  require(events.running(), PAPI_ENOTRUN, "cannot write an event set that is not running");
  const auto now = events.read();
  std::vector<Value> written;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const bool own = members[i].form.software_defined;
    require(!own || now[i].kind() != EventKind::gauge || is_sde_writable(events.events()[i].name),
            PAPI_ENOSUPP, "only a variable that is PAPI_SDE_RW can be set");
    written.push_back(own && !now[i].is_integer() ? Value::of_real(std::bit_cast<double>(values[i]))
                                                  : Value::of_integer(values[i]));
  }
  // Only now, so that a refusal changes nothing.
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].form.software_defined) write_sde(events.events()[i].name, values[i]);
  }
  events.write(written);
  note_zero();
}

}  // namespace catkit::papi
