#include "catkit/harness/formats/export/papi_update.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/formats/export/exporters.hpp"
#include "catkit/harness/formats/papi_csv.hpp"
#include "catkit/harness/formats/papi_line.hpp"

namespace catkit {
namespace {

struct PapiTextLine {
  std::string text;  ///< with its line end; empty once it is removed
  enum class Kind { other, header, definition } kind = Kind::other;
  std::string key;  ///< a header's fields, or a definition's name, in lower case
};

/// Headers, and the definitions that they share. Comments go with the line before them.
struct PapiTextBlock {
  std::vector<PapiTextLine> lines;
  std::string keyword;  ///< of its headers

  [[nodiscard]] bool has(PapiTextLine::Kind kind) const {
    return std::ranges::count(lines, kind, &PapiTextLine::kind) > 0;
  }

  /// The comments after the last definition introduce the next block, so this goes before them.
  void append(const std::string& text) {
    const auto last = std::find_if(lines.rbegin(), lines.rend(),
                                   [](const auto& line) { return line.kind != PapiTextLine::Kind::other; });
    lines.insert(last.base(), {text});
  }
};

std::vector<PapiTextBlock> papi_text_blocks(std::string_view text) {
  using Kind = PapiTextLine::Kind;
  std::vector<PapiTextBlock> blocks(1);
  bool defined = false;
  while (!text.empty()) {
    PapiTextLine line{std::string(take_line(text))};
    if (!line.text.ends_with('\n') && !line.text.ends_with('\r')) line.text += '\n';
    const auto content = lower(trim(without_bom(line.text)));
    const auto fields = papi_fields(content);
    const std::string keyword(fields.size() < 2 ? "" : fields[0]);
    if (is_papi_definition(keyword)) {
      line = {line.text, Kind::definition, std::string(fields[1])};
      defined = true;
    } else if (opens_papi_block(keyword)) {
      if (std::exchange(defined, false) || keyword != blocks.back().keyword) blocks.push_back({{}, keyword});
      line = {line.text, Kind::header, join(texts_of(fields), ",")};
    }
    blocks.back().lines.push_back(std::move(line));
  }
  return blocks;
}

/// `fresh` has one header, and its definitions.
class PapiEdit {
 public:
  explicit PapiEdit(const PapiTextBlock& fresh) : header_(fresh.lines[0]), keyword_(fresh.keyword) {
    for (const auto& line : std::span(fresh.lines).subspan(1)) {
      unplaced_[line.key] = line.text;
      names_.insert(line.key);
    }
  }

  std::string apply(std::string_view text) && {
    auto blocks = papi_text_blocks(text);
    PapiTextBlock* last_own = nullptr;
    PapiTextBlock* last_alike = keyword_ == "cpu" ? &blocks.front() : &blocks.back();
    for (auto& block : blocks) {
      if (block.keyword == keyword_ && block.has(Kind::definition)) last_alike = &block;
      if (std::ranges::count(block.lines, header_.key, &PapiTextLine::key) == 0) continue;
      last_own = &block;
      if (other_headers(block).empty()) {
        replace_in(block);
      } else {
        leave_to_others(block);
      }
    }
    // PAPI stops at a header of another kind, so a new PMU goes after the last of its own kind.
    auto& home = last_own != nullptr ? *last_own : *last_alike;
    std::string rest;
    for (const auto& [name, line] : unplaced_) rest += line;
    const bool headed = last_own != nullptr && other_headers(home).empty() && home.has(Kind::header);
    if (!rest.empty()) home.append((headed ? "" : header_.text) + rest);
    std::string edited;
    for (const auto& block : blocks) edited += join(texts_of(block.lines, &PapiTextLine::text), "");
    return edited;
  }

 private:
  using Kind = PapiTextLine::Kind;

  [[nodiscard]] bool is_stale(const PapiTextLine& line) const {
    return line.kind == Kind::definition && names_.contains(line.key);
  }

  [[nodiscard]] std::string other_headers(const PapiTextBlock& block) const {
    std::string text;
    for (const auto& line : block.lines)
      text += line.kind == Kind::header && line.key != header_.key ? line.text : "";
    return text;
  }

  void replace_in(PapiTextBlock& block) {
    bool removed = false;
    for (auto& line : block.lines) {
      if (!is_stale(line)) continue;
      const auto fresh = unplaced_.extract(line.key);
      line = fresh ? PapiTextLine{fresh.mapped(), Kind::definition, line.key} : PapiTextLine{};
      removed = removed || !fresh;
    }
    // A header with no definitions would share those of the next block.
    if (removed && !block.has(Kind::definition)) drop_own_header(block);
  }

  /// Moves the stale lines to a block of their own, for the PMUs that shared them.
  void leave_to_others(PapiTextBlock& block) const {
    const auto stale = std::ranges::count_if(block.lines, [&](const auto& line) { return is_stale(line); });
    if (stale == 0) return;
    if (stale == std::ranges::count(block.lines, Kind::definition, &PapiTextLine::kind))
      return drop_own_header(block);
    auto moved = other_headers(block);
    for (auto& line : block.lines) {
      if (is_stale(line)) moved += std::exchange(line, {}).text;
    }
    block.append(moved);
  }

  void drop_own_header(PapiTextBlock& block) const {
    for (auto& line : block.lines) {
      if (line.kind == Kind::header && line.key == header_.key) line = {};
    }
  }

  PapiTextLine header_;
  std::string keyword_;
  std::set<std::string> names_;
  std::map<std::string, std::string> unplaced_;
};

using PapiMeanings = std::map<std::string, std::string>;

/// Adds each definition's formula, by PMU and name.
void add_papi_meanings(std::string_view text, PapiMeanings& meanings) {
  for (const auto& pmu : parse_papi_csv(text, "the table").table.pmus) {
    for (const auto& preset : pmu.presets) {
      meanings[fmt::format("{} on {} {}", upper(preset.name), pmu_key(pmu, pmu.name),
                           pmu.pfm_number.value_or(-1))] = preset.formula.text();
    }
  }
}

}  // namespace

ExportedTable updated_papi_csv(std::string_view old_text, const PresetTable& changes,
                               const std::optional<EventCatalogue>& catalogue) {
  const auto fresh = export_papi_csv(changes, catalogue);
  ExportedTable updated{std::string(old_text), fresh.notes};
  for (auto block : papi_text_blocks(fresh.text)) {
    std::erase_if(block.lines, [](const auto& line) { return line.kind == PapiTextLine::Kind::other; });
    if (!block.lines.empty()) updated.text = PapiEdit(block).apply(updated.text);
  }
  // A line can refer to one that was replaced or moved, or be too broken to tell whose it is.
  PapiMeanings wanted;
  PapiMeanings got;
  add_papi_meanings(old_text, wanted);
  add_papi_meanings(fresh.text, wanted);
  add_papi_meanings(updated.text, got);
  for (const auto& [name, formula] : wanted) got.try_emplace(name);
  for (const auto& [name, formula] : got) {
    if (wanted[name] != formula)
      throw InputError(fmt::format("the update would also change {}; write the presets to a new file",
                                   name.substr(0, name.rfind(' '))));
  }
  return updated;
}

}  // namespace catkit
