// Reading whole files, and writing them so that a reader sees all of a file or none of it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catkit/base/lifetime.hpp"

namespace catkit {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The file's bytes. Throws InputError if it cannot be read or holds more than `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit = 64 * mebibyte);

/// As read_file, but stops with an InputError at the first NUL byte.
std::string read_text_file(const std::filesystem::path& path, std::size_t limit);

/// A small file of /proc or /sys, trimmed; nothing if it is absent or unreadable.
std::optional<std::string> read_system_file(const std::filesystem::path& path);

std::string_view without_bom(std::string_view text);

/// Replaces or creates the file, and creates its folder.
void write_file(const std::filesystem::path& path, std::string_view text);

/// Creates `path`, or `NAME-2.EXT` and so on if it is taken, and returns the path used.
std::filesystem::path write_new_file(const std::filesystem::path& path, std::string_view text);

using TextSink = std::function<void(std::string_view)>;
/// Gives a text to the sink in pieces.
using TextSource = std::function<void(const TextSink&)>;
/// The same, for a text that need not fit in memory.
std::filesystem::path write_new_file(const std::filesystem::path& path, const TextSource& text);

/// A private temporary folder, removed with its contents.
class ScratchFolder : Immovable {
 public:
  ScratchFolder();
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace catkit
