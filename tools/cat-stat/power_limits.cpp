#include "catkit/tools/cat-stat/power_limits.hpp"

#include <fmt/core.h>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/tools/command/command.hpp"

namespace catkit {

std::list<PowerLimit> hold_power_limits(const std::vector<std::string>& requests) {
  std::list<PowerLimit> limits;
  for (const auto& request : requests) {
    const auto parts = split(request, '=');
    const auto watts = parts.size() == 2 ? parse_number(trim(parts[1])) : std::nullopt;
    if (!watts)
      throw InputError(
          fmt::format("--power-limit takes ZONE=WATTS, such as package0=80, not \"{:.80}\"", request));
    if (!limits.emplace_back(parts[0], *watts).enforced())
      print_message(
          fmt::format("cat-stat: the limits of {} are switched off, so this one has no effect", parts[0]));
  }
  return limits;
}

}  // namespace catkit
