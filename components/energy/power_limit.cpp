#include "catkit/components/energy/power_limit.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "catkit/base/text.hpp"
#include "catkit/components/energy/energy.hpp"
#include "catkit/components/fork.hpp"
#include "catkit/components/perf/sysfs_pmu.hpp"

namespace catkit {
namespace {

constexpr std::string_view energy_prefix = "energy:::";

/// Under the CatalogLock.
std::set<PowerLimit*>& held_limits() {
  static auto* const all = new std::set<PowerLimit*>;
  return *all;
}

std::filesystem::path limit_file(std::string_view name) {
  if (lower(name).starts_with(energy_prefix)) name.remove_prefix(energy_prefix.size());
  if (lower(name).ends_with(":raw")) name = name.substr(0, name.rfind(':'));
  std::vector<std::string> known;
  for (const auto& zone : powercap_zones()) {
    for (const auto& constraint : zone.constraints) {
      known.push_back(fmt::format("{}:limit:{}", zone.name, constraint.name));
      if (equal_ignoring_case(name, known.back()) || equal_ignoring_case(name, zone.name) ||
          name == zone.kernel_name)
        return std::filesystem::absolute(constraint.stem + "power_limit_uw");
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

/// False, with errno set, on a failure.
bool write_limit(const std::filesystem::path& path, std::uint64_t microwatts) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return file && write_all(file, fmt::format("{}\n", microwatts));
}

[[noreturn]] void refuse_limit(const std::filesystem::path& path, int error) {
  const bool denied = error == EACCES || error == EPERM || error == EROFS;
  throw Refused(denied ? Status::denied : Status::unsupported, {},
                fmt::format("cannot set {}: {}{}", path.string(), std::strerror(error),
                            denied ? "; it takes root, and firmware can lock it even so" : ""));
}

/// Starts a process that writes `old` to `path` if the returned socket closes before a line is sent on it. It
/// is a shell, since a fork would hold on to a copy of the program's memory. It is nobody's child and has a
/// session of its own, so the program's wait() and signals to its group miss it. It keeps `lock` open until
/// it is done.
Descriptor start_guardian(std::string path, std::string old, const Descriptor& lock) {
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::string title = "catkit-power-limit-guardian";
  std::string script =
      R"(trap '' HUP INT QUIT TERM USR1 USR2 PIPE; exec 3<&0; cd /; { echo >&3; read -r _ <&3 || echo "$2" >"$1"; } &)";
  const std::array<char*, 7> arguments{shell.data(), option.data(), script.data(), title.data(),
                                       path.data(),  old.data(),    nullptr};
  const std::array<char*, 1> environment{};

  std::array<int, 2> ends{-1, -1};
  int error = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  Descriptor ours(ends[0]);
  if (error == 0) {
    const Descriptor theirs(ends[1]);
    const Descriptor high_lock(
        ::fcntl(lock.get(), F_DUPFD_CLOEXEC, 3));  // the program may have closed 0 to 2
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, high_lock.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int pid = 0;
    error = ::posix_spawn(&pid, shell.c_str(), &actions, &attributes, arguments.data(), environment.data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error == 0) TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
  }
  char ready = 0;
  if (error == 0 && TEMP_FAILURE_RETRY(::recv(ours.get(), &ready, 1, 0)) == 1) return ours;
  throw Unavailable(
      fmt::format("the power limit was not set, since /bin/sh could not be started to guard it: {}",
                  error != 0 ? std::strerror(error) : "it ended at once"));
}

}  // namespace

PowerLimit::PowerLimit(std::string_view name, double watts) {
  const CatalogLock lock;
  microwatts_of(watts);
  file_ = limit_file(trim(name));
  // Two holders would each take the other's limit for the old one.
  lock_ = Descriptor(::open(file_.c_str(), O_RDWR | O_CLOEXEC));
  if (!lock_) refuse_limit(file_, errno);
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Refused(
        Status::not_scheduled, {},
        fmt::format("cannot set {}: this or another program is holding that limit", file_.string()));
  }
  const auto old = parse_unsigned(read_attribute(file_).value_or(""));
  if (!old)
    throw Refused(Status::unreadable, {}, file_.string() + " holds no number, so it could not be put back");
  old_microwatts_ = *old;

  [[maybe_unused]] static const bool registered = [] {
    ::pthread_atfork(nullptr, nullptr, [] {
      for (auto* limit : held_limits()) {
        limit->guardian_ = {};
        limit->lock_ = {};
      }
    });
    return std::atexit([] {
             const CatalogLock at_exit;
             for (auto* limit : held_limits()) limit->restore();
           }) == 0;
  }();
  guardian_ = start_guardian(file_, std::to_string(*old), lock_);
  try {
    set(watts);
  } catch (...) {
    restore();
    throw;
  }
  held_limits().insert(this);
}

PowerLimit::~PowerLimit() {
  const CatalogLock lock;
  restore();
  held_limits().erase(this);
}

void PowerLimit::set(double watts) {
  const CatalogLock lock;
  if (!guardian_) throw InputError("this power limit is not held by this process");
  if (!write_limit(file_, microwatts_of(watts))) refuse_limit(file_, errno);
}

double PowerLimit::old_watts() const { return static_cast<double>(old_microwatts_) / 1e6; }

bool PowerLimit::enforced() const { return read_attribute(file_.parent_path() / "enabled") != "0"; }

void PowerLimit::restore() noexcept {
  if (!guardian_) return;
  // If the program has given up its privileges since, the guardian still has them.
  if (write_limit(file_, old_microwatts_)) {
    ::send(guardian_.get(), "\n", 1, MSG_NOSIGNAL);
    ::flock(lock_.get(), LOCK_UN);
  }
  guardian_ = {};
  lock_ = {};
}

bool is_power_limit(std::string_view event) {
  return event.starts_with(energy_prefix) && event.find(":limit:") != std::string_view::npos;
}

}  // namespace catkit
