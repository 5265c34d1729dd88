#include "catkit/harness/presets/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "catkit/base/text.hpp"

namespace catkit {

std::optional<std::string> plain_encoding(std::string_view encoding) {
  const auto text = lower(encoding);
  constexpr std::array<std::string_view, 3> keys{"config", "config1", "config2"};
  std::array<std::uint64_t, 3> config{};
  const auto parts = split(text, '/');
  if (const auto raw = text.starts_with('r') ? parse_unsigned(text.substr(1), 16) : std::nullopt) {
    config[0] = *raw;
  } else if (parts.size() == 3 && parts[0] == "cpu" && parts[2].empty()) {
    for (const auto field : split(parts[1], ',')) {
      const auto pair = split(field, '=');
      const auto* key = std::ranges::find(keys, pair[0]);
      if (key == keys.end() || pair.size() != 2) return std::nullopt;
      const auto value = parse_unsigned(pair[1]);
      if (!value) return std::nullopt;
      config[key - keys.begin()] = *value;
    }
  } else {
    return std::nullopt;
  }
  auto plain = fmt::format("cpu/config={:#x}", config[0]);
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (config[i] != 0) plain += fmt::format(",{}={:#x}", keys[i], config[i]);
  }
  return config[1] == 0 && config[2] == 0 ? fmt::format("r{:x}", config[0]) : plain + "/";
}

}  // namespace catkit
