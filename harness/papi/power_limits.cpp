#include "catkit/harness/papi/power_limits.hpp"

#include <cmath>
#include <map>

#include "catkit/base/lifetime.hpp"
#include "catkit/components/energy/power_limit.hpp"

namespace catkit::papi {
namespace {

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

}  // namespace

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

}  // namespace catkit::papi
