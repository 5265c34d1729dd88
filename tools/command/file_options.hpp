// Arguments that name files.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "catkit/base/error.hpp"
#include "catkit/tools/command/command.hpp"

namespace catkit {

/// A positional one is required.
template <typename T>
void add_file_option(Command& command, const std::string& names, T& value, const std::string& help) {
  command.option(names, value, help);
  command.takes(Argument::file);
  if (!names.starts_with('-')) command.required();
}

inline void refuse_to_overwrite(const std::filesystem::path& output, std::span<const std::string> inputs) {
  std::error_code absent;
  for (const auto& input : inputs) {
    if (std::filesystem::equivalent(input, output, absent))
      throw InputError({output}, "is an input, so it cannot be the output");
  }
}

}  // namespace catkit
