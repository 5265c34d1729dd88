#include "catkit/harness/formats/export/replacement.hpp"

#include <fmt/core.h>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

/// Every new fit renews these lines of a TOML entry, even if it finds the same formula.
bool is_renewed_by_fits(std::string_view line) {
  return (line.starts_with("basis = ") || line.starts_with("error = ") || line.starts_with("kernels = ")) &&
         line.find('#') == std::string_view::npos;
}

/// Order counts, since a line's meaning depends on the header above it.
bool keeps_every_line(std::string_view old_text, std::string_view text) {
  while (!old_text.empty()) {
    const auto line = trim(take_line(old_text));
    for (bool found = line.empty() || is_renewed_by_fits(line); !found;
         found = trim(take_line(text)) == line) {
      if (text.empty()) return false;
    }
  }
  return true;
}

}  // namespace

void replace_table_file(const std::filesystem::path& path, std::string_view text,
                        std::vector<std::string>& notes) {
  const auto old_text = std::filesystem::is_regular_file(path) ? read_file(path, 1024 * mebibyte) : "";
  if (!keeps_every_line(old_text, text)) {
    const auto copy = write_new_file(path.string() + ".bak", old_text);
    // The copy of a private table is private too.
    std::error_code unsupported;
    std::filesystem::permissions(copy, std::filesystem::status(path).permissions(), unsupported);
    notes.push_back(fmt::format("{} had lines that are not carried over; the old text is in {}",
                                path.string(), copy.string()));
  }
  write_file(path, text);
}

}  // namespace catkit
