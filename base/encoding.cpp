#include "catkit/base/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

struct EncodingField {
  std::string_view name;
  std::size_t word;
  int shift;
  std::uint64_t largest;
};

constexpr std::uint64_t whole_word = ~std::uint64_t{0};

/// The fields that lie in one place on every core PMU that has them. An event's higher bits do not.
constexpr std::array<EncodingField, 12> encoding_fields{{{"config", 0, 0, whole_word},
                                                         {"config1", 1, 0, whole_word},
                                                         {"config2", 2, 0, whole_word},
                                                         {"event", 0, 0, 0xff},
                                                         {"umask", 0, 8, 0xff},
                                                         {"edge", 0, 18, 1},
                                                         {"any", 0, 21, 1},
                                                         {"inv", 0, 23, 1},
                                                         {"cmask", 0, 24, 0xff},
                                                         {"offcore_rsp", 1, 0, whole_word},
                                                         {"ldlat", 1, 0, 0xffff},
                                                         {"frontend", 1, 0, 0xffffff}}};

}  // namespace

std::optional<std::string> plain_encoding(std::string_view encoding, std::string_view core_type) {
  const auto text = lower(encoding);
  constexpr std::array<std::string_view, 3> keys{"config", "config1", "config2"};
  std::array<std::uint64_t, 3> config{};
  const auto parts = split(text, '/');
  if (const auto raw = text.starts_with('r') ? parse_unsigned(text.substr(1), 16) : std::nullopt) {
    config[0] = *raw;
  } else if (parts.size() == 3 && !parts[0].empty() && (parts[0] == "cpu" || parts[0] == core_type) &&
             parts[2].empty()) {
    for (const auto setting : split(parts[1], ',')) {
      const auto pair = split(setting, '=');
      const auto* field = std::ranges::find(encoding_fields, pair[0], &EncodingField::name);
      const auto value = parse_unsigned(pair.size() == 1 ? "1" : pair[1]);
      if (field == encoding_fields.end() || pair.size() > 2 || !value || *value > field->largest)
        return std::nullopt;
      config[field->word] = (config[field->word] & ~(field->largest << field->shift)) | *value
                                                                                            << field->shift;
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

bool same_encoding(std::string_view a, std::string_view b) {
  return plain_encoding(a).value_or(lower(a)) == plain_encoding(b).value_or(lower(b));
}

bool has_modifier(std::string_view name) {
  const auto prefix = name.rfind("::");
  const auto parts = split(name.substr(prefix == std::string_view::npos ? 0 : prefix + 2), ':');
  // In upper case, most of these letters are unit masks, such as a cache line's states E and I.
  return std::any_of(parts.begin() + 1, parts.end(), [](std::string_view part) {
    return part.find('=') != std::string_view::npos || part == "U" || part == "K" ||
           (part.size() <= 4 && part.find_first_not_of("ukhpei") == std::string_view::npos);
  });
}

}  // namespace catkit
