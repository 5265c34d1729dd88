#include "catkit/components/energy/power_limit.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cmath>
#include <cstring>

#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/energy/zones.hpp"
#include "catkit/components/files/system_file.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

constexpr std::string_view energy_prefix = "energy:::";

std::filesystem::path limit_file(std::string_view name) {
  if (lower(name).starts_with(energy_prefix)) name.remove_prefix(energy_prefix.size());
  if (lower(name).ends_with(":raw")) name = name.substr(0, name.rfind(':'));
  std::vector<std::string> known;
  for (const auto& zone : powercap_zones()) {
    for (const auto& constraint : zone.constraints) {
      known.push_back(fmt::format("{}:limit:{}", zone.name, constraint.name));
      if (equal_ignoring_case(name, known.back()) || equal_ignoring_case(name, zone.name) ||
          name == zone.kernel_name)
        return constraint.stem + "power_limit_uw";
    }
  }
  if (known.empty()) throw Refused(Status::unsupported, {}, "/sys/class/powercap has no power limit to set");
  throw UnknownEvent(fmt::format("no power limit is named \"{:.80}\"{}", name, suggestion(name, known)));
}

std::uint64_t microwatts_of(double watts) {
  if (!(watts >= 1e-6 && watts <= 1e6))
    throw InputError(fmt::format("a power limit is above 0 and at most 1000000 W, not {}", watts));
  return static_cast<std::uint64_t>(std::llround(watts * 1e6));
}

std::optional<std::uint64_t> number_in(const std::filesystem::path& path) {
  return parse_unsigned(read_attribute(path).value_or(""));
}

[[noreturn]] void refuse_limit(const std::filesystem::path& path, int error) {
  const bool denied = error == EACCES || error == EPERM || error == EROFS;
  throw Refused(denied ? Status::denied : Status::unsupported, {},
                fmt::format("cannot set {}: {}{}", path.string(), std::strerror(error),
                            denied ? "; it takes root, and firmware can lock it even so" : ""));
}

/// The guardian of a holder that was killed keeps the lock for a moment longer.
bool take_lock(const Descriptor& file) {
  for (int tries = 0; tries < 50; ++tries) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
    ::usleep(10'000);
  }
  return false;
}

}  // namespace

PowerLimit::PowerLimit(std::string_view name, double watts) {
  const CatalogLock lock;
  microwatts_of(watts);
  file_ = limit_file(trim(name));
  // Two holders would each take the other's limit for the old one.
  Descriptor file(::open(file_.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) refuse_limit(file_, errno);
  if (!take_lock(file)) {
    throw Refused(
        Status::not_scheduled, {},
        fmt::format("cannot set {}: this or another program is holding that limit", file_.string()));
  }
  const auto old = number_in(file_);
  if (!old)
    throw Refused(Status::unreadable, {}, file_.string() + " holds no number, so it could not be put back");
  old_microwatts_ = *old;

  guardian_.emplace(file_, *old, std::move(file));
  set(watts);
}

void PowerLimit::set(double watts) {
  const CatalogLock lock;
  const auto microwatts = microwatts_of(watts);
  if (!guardian_->on_duty()) throw InputError("this power limit is not held by this process");
  const auto before = number_in(file_).value_or(old_microwatts_);
  if (!guardian_->write(microwatts)) refuse_limit(file_, errno);
  // The register has a few bits for the limit, in steps of a watt or less.
  const double stored = static_cast<double>(number_in(file_).value_or(microwatts)) / 1e6;
  if (std::abs(stored - watts) <= 1) return;
  guardian_->write(before);
  throw Refused(
      Status::unsupported, {},
      fmt::format("cannot set {} to {} W: the kernel made {} W of it", file_.string(), watts, stored));
}

double PowerLimit::old_watts() const { return static_cast<double>(old_microwatts_) / 1e6; }

bool PowerLimit::enforced() const { return read_attribute(file_.parent_path() / "enabled") != "0"; }

bool is_power_limit(std::string_view event) {
  return event.starts_with(energy_prefix) && event.find(":limit:") != std::string_view::npos;
}

}  // namespace catkit
