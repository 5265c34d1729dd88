// Replacing a table's file, in any format, without losing what it said.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace catkit {

/// Writes the file. If `text` lacks one of its lines, first copies it to NAME.bak and adds a note.
void replace_table_file(const std::filesystem::path& path, std::string_view text,
                        std::vector<std::string>& notes);

}  // namespace catkit
