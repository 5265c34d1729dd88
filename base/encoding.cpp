#include "catkit/base/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>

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

std::optional<std::uint64_t> parse_raw_code(std::string_view text) {
  if (!text.starts_with('r') && !text.starts_with('R')) return std::nullopt;
  return parse_unsigned(text.substr(1), 16);
}

std::optional<Encoding> Encoding::parse(std::string_view text, std::string_view core_type) {
  if (const auto raw = parse_raw_code(text)) return Encoding{{*raw}};
  const auto lowered = lower(text);
  const auto parts = split(lowered, '/');
  if (parts.size() != 3 || parts[0].empty() || (parts[0] != "cpu" && parts[0] != core_type) ||
      !parts[2].empty())
    return std::nullopt;
  Encoding encoding;
  for (const auto setting : split(parts[1], ',')) {
    const auto pair = split(setting, '=');
    const auto* field = std::ranges::find(encoding_fields, pair[0], &EncodingField::name);
    const auto value = parse_unsigned(pair.size() == 1 ? "1" : pair[1]);
    if (field == encoding_fields.end() || pair.size() > 2 || !value || *value > field->largest)
      return std::nullopt;
    auto& word = encoding.config[field->word];
    word = (word & ~(field->largest << field->shift)) | *value << field->shift;
  }
  return encoding;
}

std::string Encoding::text(std::string_view pmu) const {
  if (pmu.empty() && config[1] == 0 && config[2] == 0) return fmt::format("r{:x}", config[0]);
  auto name = fmt::format("{}/config={:#x}", pmu.empty() ? "cpu" : pmu, config[0]);
  for (const int word : {1, 2}) {
    if (config[word] != 0) name += fmt::format(",config{}={:#x}", word, config[word]);
  }
  return name + '/';
}

std::string canonical_encoding(std::string_view text, std::string_view core_type) {
  const auto encoding = Encoding::parse(text, core_type);
  return encoding ? encoding->text() : lower(text);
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
