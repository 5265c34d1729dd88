#include "catkit/tools/workflow/destination.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "catkit/base/error.hpp"

namespace catkit {
namespace {

std::error_code make_writable_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && ::eaccess(folder.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  return error;
}

/// As the XDG Base Directory Specification has it; empty if the environment names none.
std::filesystem::path user_data_folder() {
  const auto absolute_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value != nullptr && *value == '/' ? value : "");
  };
  if (auto data = absolute_in("XDG_DATA_HOME"); !data.empty()) return data;
  const auto home = absolute_in("HOME");
  return home.empty() ? home : home / ".local/share";
}

}  // namespace

OutputFolder make_output_folder(const std::string& asked, const std::string& pmu) {
  const std::filesystem::path folder = asked.empty() ? "results/" + pmu : asked;
  const auto error = make_writable_folder(folder);
  if (!error) return {folder};
  const auto cause = "cannot write there: " + error.message();
  // Not catkit/results: with ~/.local as the prefix, that holds the shipped tables.
  const auto data = user_data_folder();
  const auto runs = data.empty() ? data : data / "catkit/runs";
  // One of the last two took files before the run, when its PMU was not known.
  for (const auto& other : {runs.empty() ? runs : runs / pmu, std::filesystem::path("results"), runs}) {
    if (asked.empty() && !other.empty() && !make_writable_folder(other))
      return {other, fmt::format("{}: {}; the files go to {}", folder.string(), cause, other.string())};
  }
  throw InputError({folder}, cause + "; name another folder with -o");
}

}  // namespace catkit
