// What a benchmark's loop is to count, and what it expects.
#pragma once

#include <string>
#include <vector>

#include "catkit/harness/engine/names.hpp"

namespace catkit::hooks {

inline constexpr const char* events_variable = "CATKIT_EVENTS";
/// Names a file that the first hook creates, for whoever started the program.
inline constexpr const char* fired_variable = "CATKIT_HOOK_FIRED";
inline constexpr std::string_view preload_library = "libcatkit-benchmark-preload.so";
/// In the label of a row whose counts lack the work of some thread or process.
inline constexpr const char* uncounted_note = "other threads not counted";
/// Followed there by the names of counters that are estimates.
inline constexpr std::string_view estimated_note = "estimated: ";

struct Expectation {
  std::string event;
  double per_iteration = 0;
  double tolerance = 0;
};

struct Request {
  std::vector<std::string> events;
  std::vector<Expectation> expectations;
};

std::vector<std::string> events_in_environment();

/// The name as the user wrote it, or the label of `label=formula`.
std::string counter_name(std::string_view written, const Event& event);

}  // namespace catkit::hooks
