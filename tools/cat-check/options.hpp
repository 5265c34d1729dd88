// cat-check's command line.
#pragma once

#include <string>
#include <vector>

#include "catkit/tools/command/command.hpp"
#include "catkit/validate/observations/observations.hpp"

namespace catkit {

struct CheckOptions {
  std::string table;
  std::vector<std::string> against;
  bool measure = false;
  std::vector<std::string> suites;
  LoadOptions load;
  bool coverage = false;
  std::string junit;
  std::string markdown;
  std::string baseline;
  std::string accept;  ///< the reason for which today's errors are added to the baseline
  std::string convert;
};

void add_check_options(Command& command, CheckOptions& options);

/// Throws InputError for options that contradict each other, or an output that would replace an input.
void validate_options(const CheckOptions& options);

}  // namespace catkit
