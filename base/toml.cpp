#include "catkit/base/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

const toml::node& node_of(const void* node) { return *static_cast<const toml::node*>(node); }

/// The length of the string that opens `text`, with its quotes.
std::size_t toml_string_length(std::string_view text) {
  const auto fence = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  auto end = fence.size();
  while (end < text.size() && !text.substr(end).starts_with(fence))
    end += text[0] == '"' && text[end] == '\\' ? 2 : 1;
  end = std::min(end + fence.size(), text.size());
  // A string between triple quotes may itself end in quotes.
  return fence.size() == 1 ? end : std::min(text.find_first_not_of(text[0], end), text.size());
}

// toml++ handles dotted keys by recursion with no limit, and finds the tables of a file by linear search.
void refuse_costly_keys(std::string_view text, const std::string& file) {
  constexpr int deepest = 32;
  constexpr int most_tables = 300'000;
  int dots = 0;
  int tables = 0;
  char opening = 0;  // the line's first character
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (opening == 0 && c != ' ' && c != '\t') opening = c;
    if (c == '"' || c == '\'') {
      i += toml_string_length(text.substr(i)) - 1;
    } else if (c == '#') {
      i = std::min(text.find('\n', i), text.size()) - 1;
    } else if (c == ',' || c == '=' || c == '\n') {
      if (c == '=') tables += dots;
      if (c == '\n' && opening == '[') tables += std::max(1, dots - 1);
      if (c == '\n') opening = 0;
      dots = 0;
    } else if (c == '.') {
      ++dots;
    }
    if (dots <= deepest && tables <= most_tables) continue;
    throw InputError({file, static_cast<int>(1 + std::ranges::count(text.substr(0, i), '\n'))},
                     dots > deepest
                         ? fmt::format("a key nests deeper than {}", deepest)
                         : fmt::format("more than the limit of {} tables and dotted keys", most_tables));
  }
}

}  // namespace

struct Toml::Document {
  std::string file;
  std::string text;
  std::vector<std::string_view> lines;
  toml::table root;
};

Toml Toml::read(const std::filesystem::path& path) {
  return parse(read_text_file(path, 16 * mebibyte), path);
}

Toml Toml::parse(std::string_view text, const std::string& file) {
  auto document = std::make_shared<Document>(Document{file, std::string(without_bom(text))});
  document->lines = split(document->text, '\n');
  refuse_costly_keys(document->text, file);
  try {
    document->root = toml::parse(document->text);
  } catch (const toml::parse_error& error) {
    const auto line = std::clamp<std::size_t>(error.source().begin.line, 1, document->lines.size());
    throw InputError({file, static_cast<int>(line)},
                     std::string(error.description()) + punctuation_note(document->lines[line - 1]));
  } catch (const std::bad_alloc&) {
    throw InputError({file}, "larger than the memory that this process may use");
  }
  const toml::node* root = &document->root;
  return {std::move(document), root, "the file"};
}

Location Toml::where() const {
  return {document_->file, static_cast<int>(node_of(node_).source().begin.line)};
}

Location Toml::where_text_starts() const {
  auto start = where();
  const auto line = trim(document_->lines.at(start.line - 1));
  const bool spans_lines = static_cast<int>(node_of(node_).source().end.line) > start.line;
  if (spans_lines && (line.ends_with("\"\"\"") || line.ends_with("'''"))) ++start.line;
  return start;
}

void Toml::fail(std::string_view cause) const { throw InputError(where(), cause); }
void Toml::must_be(std::string_view kind) const { fail(fmt::format("{} must be {}", key_, kind)); }

bool Toml::is_table() const { return node_of(node_).is_table(); }
bool Toml::is_list() const { return node_of(node_).is_array(); }
bool Toml::is_text() const { return node_of(node_).is_string(); }
bool Toml::is_number() const { return node_of(node_).is_number(); }

std::string Toml::text() const {
  if (!is_text()) must_be("text in quotes");
  return node_of(node_).as_string()->get();
}

double Toml::number() const {
  const auto& node = node_of(node_);
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  if (!node.is_floating_point() || !std::isfinite(node.as_floating_point()->get())) must_be("a number");
  return node.as_floating_point()->get();
}

long Toml::integer(long least, long most) const {
  const auto* value = node_of(node_).as_integer();
  if (value == nullptr || value->get() < least || value->get() > most) {
    must_be(fmt::format("a whole number from {} to {}", least, most));
  }
  return value->get();
}

bool Toml::flag() const {
  if (!node_of(node_).is_boolean()) must_be("true or false");
  return node_of(node_).as_boolean()->get();
}

std::size_t Toml::choice(std::span<const std::string_view> choices) const {
  const auto value = text();
  if (const auto* found = find_ignoring_case(choices, value)) return found - choices.data();
  fail(fmt::format("unknown {} \"{}\"{}", key_, value, suggestion(value, texts_of(choices))));
}

std::vector<Toml> Toml::items() const {
  if (!is_list()) return {*this};
  return transformed(*node_of(node_).as_array(), [&](auto& item) { return Toml(document_, &item, key_); });
}

std::vector<std::pair<std::string, Toml>> Toml::entries() const {
  if (!is_table()) must_be("a table");
  std::vector<std::pair<std::string, Toml>> result;
  for (const auto& [key, value] : *node_of(node_).as_table()) {
    const std::string name(key.str());
    result.emplace_back(name, Toml(document_, &value, name));
  }
  std::ranges::stable_sort(result, [](const auto& a, const auto& b) {
    return node_of(a.second.node_).source().begin < node_of(b.second.node_).source().begin;
  });
  return result;
}

void Toml::allow_keys(std::initializer_list<std::string_view> keys) const {
  std::vector<bool> seen(keys.size());
  for (const auto& entry : entries()) {
    const auto& name = entry.first;
    const auto* key = find_ignoring_case(keys, name);
    if (key == nullptr)
      entry.second.fail(fmt::format("unknown key \"{}\"{}", name, suggestion(name, texts_of(keys))));
    if (seen[key - keys.begin()]) entry.second.fail(fmt::format("the key \"{}\" is given twice", *key));
    seen[key - keys.begin()] = true;
  }
}

std::optional<Toml> Toml::find(std::string_view key) const {
  if (!is_table()) must_be("a table");
  for (const auto& [name, value] : *node_of(node_).as_table()) {
    if (equal_ignoring_case(name.str(), key)) return Toml(document_, &value, std::string(key));
  }
  return std::nullopt;
}

Toml Toml::at(std::string_view key) const {
  auto value = find(key);
  if (!value) fail(fmt::format("{} lacks the key \"{}\"", key_, key));
  return *std::move(value);
}

std::string Toml::text_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->text() : "";
}

std::vector<std::string> Toml::texts_at(std::string_view key) const {
  return texts_of(items_at(key), &Toml::text);
}

std::vector<Toml> Toml::items_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->items() : std::vector<Toml>{};
}

std::vector<std::pair<std::string, Toml>> Toml::entries_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->entries() : std::vector<std::pair<std::string, Toml>>{};
}

std::string toml_quoted(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(valid_utf8(text)),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::vector<std::filesystem::path> toml_files(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::vector<std::filesystem::path> files;
  constexpr int most_entries = 100'000;
  int entries = 0;
  for (std::filesystem::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
    if (++entries > most_entries)
      throw InputError({path}, fmt::format("holds more than the limit of {} files", most_entries));
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();  // editors keep their copies in hidden folders
    } else if (lower(entry->path().extension().string()) == ".toml" && !entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace catkit
