#include "catkit/components/perf/tracepoint.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/perf/terms.hpp"

namespace catkit {
namespace {

/// 0, or why not.
int error_in_reading(const std::filesystem::path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/// The file that would hold the tracepoint's number; empty if the name is of another form.
std::filesystem::path id_file(const std::filesystem::path& root, std::string_view name) {
  const auto parts = split(name, ':');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty() ||
      name.find_first_of("./") != std::string_view::npos)
    return {};
  auto folder = root / "sys/kernel/tracing/events";
  if (error_in_reading(folder) == ENOENT) folder = root / "sys/kernel/debug/tracing/events";
  return folder / parts[0] / parts[1] / "id";
}

}  // namespace

std::optional<PerfEvent> find_tracepoint(const std::filesystem::path& root, std::string_view name) {
  const auto id = parse_unsigned(read_system_file(id_file(root, name)).value_or(""));
  if (!id) return std::nullopt;
  return PerfEvent{.info = {.description = "Hits of a kernel tracepoint", .encoding = std::string(name)},
                   .type = PERF_TYPE_TRACEPOINT,
                   .config = {*id},
                   .mode = Mode::both};
}

std::optional<Refused> hidden_tracepoint(const std::filesystem::path& root, std::string_view name) {
  auto bare = name;
  take_mode(bare);
  const auto subsystem = bare.substr(0, bare.find(':'));
  const auto file = id_file(root, bare);
  if (lower(subsystem) != subsystem || error_in_reading(file) != EACCES) return std::nullopt;
  return Refused(Status::denied, {std::string(name)},
                 fmt::format("{:.200}: it is spelt as a tracepoint, but this user may not read {:.400}; run "
                             "as root, or have root make that file readable",
                             name, file.string()));
}

}  // namespace catkit
