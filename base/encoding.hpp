// An event given by its bits, and how names, tables and recordings spell those.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace catkit {

/// perf_event_attr's config, config1 and config2.
using ConfigWords = std::array<std::uint64_t, 3>;

struct Encoding {
  static constexpr std::uint64_t unit_mask_bits = 0xff00;  ///< on x86

  ConfigWords config{};

  /// Reads a core event's "r1c7", "R01C7", "cpu/config=0x1c7/" or "cpu/event=0xc7,umask=1/". `core_type` may
  /// stand for "cpu". Nothing for any other form, or for a field whose place depends on the PMU.
  static std::optional<Encoding> parse(std::string_view text, std::string_view core_type = "");

  /// The name that opens it on `pmu`, or else on a CPU with one core type: "r1c7" where one word is enough.
  [[nodiscard]] std::string text(std::string_view pmu = "") const;

  bool operator==(const Encoding&) const = default;
};

/// The config of a raw code, such as "r1c7".
std::optional<std::uint64_t> parse_raw_code(std::string_view text);

/// One spelling for all forms of an encoding; any other text in lower case.
std::string canonical_encoding(std::string_view text, std::string_view core_type = "");

inline bool same_encoding(std::string_view a, std::string_view b) {
  return canonical_encoding(a) == canonical_encoding(b);
}

/// Whether the name says how to count, as "cycles:k" and "UOPS:c=1" do.
bool has_modifier(std::string_view name);

}  // namespace catkit
