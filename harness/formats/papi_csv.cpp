#include "catkit/harness/formats/papi_csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/formats/papi_line.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit {
namespace {

/// A definition is copied to each PMU of its block, so the work can be far more than the file's size.
constexpr std::size_t most_papi_work = 64 * mebibyte;

[[noreturn]] void refuse_papi_work(const Location& where) {
  throw InputError(where, "the table is larger than 64 MiB once each PMU has its own definitions");
}

std::string_view without_line_end(std::string_view line) {
  return line.substr(0, line.find_first_of("\r\n"));
}

/// Runs before any copy is made, so that the refusal is quick.
void refuse_large_expansion(std::string_view text, Location where) {
  constexpr std::size_t longest = 65536;
  std::size_t work = 0;
  std::size_t sharing = 0;
  bool defined = false;
  while (!text.empty()) {
    ++where.line;
    const auto line = without_line_end(take_line(text));
    if (line.size() > longest)
      throw InputError(where, fmt::format("the line is longer than {} characters", longest));
    const auto fields = papi_fields(line);
    if (fields.empty() || fields[0].starts_with('#')) continue;
    const bool header = opens_papi_block(fields[0]);
    if (header) sharing = defined ? 1 : sharing + 1;
    defined = !header && (defined || is_papi_definition(fields[0]));
    work += (line.size() + 256) * (header ? 1 : std::max<std::size_t>(sharing, 1));
    if (work > most_papi_work) refuse_papi_work(where);
  }
}

/// A formula's weights by event, in a form that compares equal however it was spelled.
std::string meaning_of(const Formula& formula) {
  auto terms = formula.terms();
  if (!terms) return upper(formula.text());
  for (auto& term : *terms) term.name = upper(term.name);
  std::ranges::sort(*terms, {}, &Term::name);
  return Formula::sum(*terms).text();
}

class PapiCsvReader {
 public:
  explicit PapiCsvReader(const std::string& file) : here_{file} {}

  ParsedTable read(std::string_view text) && {
    if (text.find('\0') != std::string_view::npos)
      throw InputError(here_, "holds NUL bytes, as UTF-16 does; save it as UTF-8");
    refuse_large_expansion(without_bom(text), here_);
    const bool marked = without_bom(text).size() < text.size();
    bool returns_seen = false;
    for (text = without_bom(text); !text.empty();) {
      ++here_.line;
      line_.clear();
      const auto whole = take_line(text);
      const auto line = without_line_end(whole);
      if (marked && here_.line == 1) report_byte_order_mark(line);
      if (whole.substr(line.size()).starts_with('\r') && !std::exchange(returns_seen, true)) {
        add({.rule = "crlf",
             .message =
                 "lines end in a carriage return, which PAPI takes for part of the last field, so that "
                 "no CPU or event matches; save the file with LF line ends"});
      }
      read_line(valid_utf8(line));  // or two names could become one only when they are written
    }
    return std::move(parsed_);
  }

 private:
  struct PmuState {
    int first_line = 0;
    std::map<std::string, std::size_t> defined;  ///< by name in upper case, an index into its presets
  };

  void read_line(std::string_view line) {
    line_ = trim(line.substr(0, 200));
    const auto fields = papi_fields(line);
    const auto keyword = fields.empty() ? "" : upper(fields[0]);
    const bool comment = fields.empty() || keyword.starts_with('#');
    if (line.size() > papi_longest_line) {
      add({.rule = "line-too-long",
           .preset = !comment && fields.size() > 1 ? std::string(fields[1]) : "",
           .message = fmt::format("PAPI cuts a line after {} characters", papi_longest_line)});
    }
    if (comment) return;
    if (opens_papi_block(keyword)) {
      read_header(keyword == "CPU" ? "" : lower(keyword), std::span(fields).subspan(1));
    } else if (is_papi_definition(keyword)) {
      read_definition(std::span(fields).subspan(1), keyword == "PRESET");
    } else {
      report_unknown_keyword(fields);
    }
  }

  void read_header(const std::string& component, std::span<const std::string_view> fields) {
    // PAPI's reader for one kind of block stops at the header of any other.
    for (const auto& other : components_seen_) {
      if (other != component) stops_[other].push_back(here_.line);
    }
    components_seen_.insert(component);
    if (block_has_definitions_ || component != block_component_) block_.clear();
    block_has_definitions_ = false;
    block_component_ = component;
    PmuPresets pmu{.name = fields.empty() ? "" : std::string(trim(fields[0].substr(0, fields[0].find('#')))),
                   .where = here_,
                   .component = component};
    if (pmu.name.empty()) return lose({.rule = "malformed-line", .message = "the line names no PMU"});
    const auto fault = [&](const std::string& rule, const std::string& cause) {
      add({.rule = rule, .pmu = pmu.name, .message = cause + ", so PAPI matches no PMU with this line"});
    };
    const auto qualifier = fields.size() > 1 ? fields[1] : "";
    const double number = parse_number(trim(qualifier.substr(0, qualifier.find('#')))).value_or(-1);
    if (pmu.name != fields[0] || qualifier.starts_with('#')) {
      fault("trailing-comment", "a comment follows the name");
    } else if (number >= 0 && number <= 1e9 && component.empty()) {
      pmu.pfm_number = static_cast<int>(number);
    } else if (!qualifier.empty()) {
      fault("malformed-line", fmt::format("\"{:.40}\" is not a libpfm4 PMU number", qualifier));
    } else if (pmu.name.find_first_of("\"';") != std::string::npos) {
      fault("malformed-line", "the name holds a quote or a semicolon");
    } else if (const auto note = punctuation_note(pmu.name); !note.empty()) {
      fault("malformed-line", "the name is not plain text" + note);
    }
    block_.insert(pmu_index(std::move(pmu)));
  }

  std::size_t pmu_index(PmuPresets pmu) {
    const auto [entry, added] =
        indices_.try_emplace({pmu_key(pmu, pmu.name), pmu.pfm_number}, states_.size());
    if (added) {
      if (states_.size() == most_table_pmus)
        throw InputError(here_, fmt::format("the table names more than {} PMUs", most_table_pmus));
      states_.push_back({here_.line});
      parsed_.table.pmus.push_back(std::move(pmu));
    }
    return entry->second;
  }

  void read_definition(std::span<const std::string_view> fields, bool is_preset) {
    auto definition = read_papi_definition(fields);
    definition.preset.where = here_;
    if (block_.empty()) block_.insert(pmu_index({.where = here_}));
    block_has_definitions_ = true;
    const auto& name = definition.preset.name;
    for (const auto index : block_) {
      if (work_ > most_papi_work) refuse_papi_work(here_);
      auto faults = definition.faults;
      const bool defined = definition.readable && define(index, definition, is_preset, faults);
      if (!defined) report_lost_predecessor(index, name, faults);
      for (auto& fault : faults) {
        fault.pmu = parsed_.table.pmus[index].name;
        fault.preset = name;
        if (defined || &fault != &faults.back()) {
          add(fault);
        } else {
          lose(fault);
        }
      }
    }
  }

  /// False if the definition has no meaning on this PMU; the last fault then says why.
  bool define(std::size_t index, const PapiDefinition& definition, bool is_preset,
              std::vector<Finding>& faults) {
    auto& pmu = parsed_.table.pmus[index];
    auto preset = definition.preset;
    const auto& stops = stops_[pmu.component];
    if (pmu.name.empty()) {
      faults.push_back({.rule = "malformed-line",
                        .message = "no CPU line comes before the definition, so PAPI ignores it"});
    } else if (const auto stop = std::ranges::upper_bound(stops, states_[index].first_line);
               stop != stops.end()) {
      faults.push_back(
          {.rule = "unreachable",
           .message = fmt::format("PAPI 7.2 and later stop reading for this PMU at line {}", *stop)});
    }
    // Names that start with PAPI_ are checked with the rest of the table, in either form.
    if (is_preset && !upper(preset.name).starts_with("PAPI_")) {
      faults.push_back(
          {.rule = "unknown-preset",
           .message = "the name is not one of PAPI's presets; an event of your own takes the keyword EVENT"});
    }
    try {
      preset.formula = resolve_references(index, definition, faults);
    } catch (const InputError& error) {
      faults.push_back({.rule = "misread-reference", .message = error.what()});
      return false;
    }
    const auto [entry, added] = states_[index].defined.try_emplace(upper(preset.name), pmu.presets.size());
    if (added) {
      pmu.presets.push_back(std::move(preset));
      return true;
    }
    auto& earlier = pmu.presets[entry->second];
    const bool same = meaning_of(earlier.formula) == meaning_of(preset.formula);
    faults.push_back({.severity = same ? Severity::warning : Severity::error,
                      .rule = "redefined",
                      .message = same ? fmt::format("repeats the definition at line {}", earlier.where.line)
                                      : fmt::format("silently replaces the definition at line {}, {}",
                                                    earlier.where.line, earlier.formula.text())});
    earlier = std::move(preset);
    return true;
  }

  Formula resolve_references(std::size_t index, const PapiDefinition& definition,
                             std::vector<Finding>& faults) {
    const auto& [kind, formula, terms] = definition.arithmetic;
    const auto& defined = states_[index].defined;
    const auto references =
        std::ranges::count_if(terms, [&](auto& term) { return defined.contains(upper(term)); });
    std::vector<Formula> inner;
    for (const auto& term : definition.preset.formula.names()) {
      const auto found = defined.find(upper(term));
      if (found == defined.end()) {
        if (is_standard_preset(term)) throw InputError(term + " is not defined before this line");
        inner.push_back(single_term(term));
        continue;
      }
      const auto& target = inner.emplace_back(parsed_.table.pmus[index].presets[found->second].formula);
      work_ += target.steps().size() * 64;
      const char* cause = nullptr;
      if (is_standard_preset(definition.preset.name)) {
        cause = "PAPI misreads a preset that refers to another definition";
      } else if (target.names().size() > 1) {
        cause = "PAPI keeps only one term of a definition that is referred to";
      } else if (!takes_formula(kind) &&
                 (target.steps().size() > 1 || (references > 1 && terms.size() > 2))) {
        cause = "PAPI drops part of the arithmetic when it merges the definitions";
      }
      if (cause != nullptr) {
        faults.push_back({.rule = "misread-reference",
                          .message = fmt::format("{}; write out the events of {}", cause, term),
                          .term = term});
      }
    }
    return substituted(definition.preset.formula, inner);
  }

  void report_lost_predecessor(std::size_t index, const std::string& name, std::vector<Finding>& faults) {
    const auto found = states_[index].defined.find(upper(name));
    if (found == states_[index].defined.end()) return;
    const auto line = parsed_.table.pmus[index].presets[found->second].where.line;
    faults.insert(
        faults.begin(),
        {.rule = "redefined",
         .message = fmt::format("replaces the definition at line {}, though it is itself invalid", line)});
  }

  void report_unknown_keyword(const std::vector<std::string_view>& fields) {
    for (const auto& component : components_seen_) stops_[component].push_back(here_.line);
    const auto named = std::ranges::find_if(fields, is_standard_preset);
    std::string cause = fmt::format("\"{:.40}\" is not CPU, PRESET or EVENT", fields[0]);
    if (named == fields.begin()) {
      cause = "the line lacks its keyword, PRESET";
    } else if (fields[0].find_first_of(";\t") != std::string_view::npos) {
      cause += "; PAPI separates fields with commas only";
    } else if (fields[0].starts_with('"')) {
      cause += "; PAPI takes quotes for part of a field";
    }
    cause += punctuation_note(fields[0]);
    Finding finding{
        .rule = "malformed-line", .preset = named == fields.end() ? "" : upper(*named), .message = cause};
    if (block_.empty()) lose(finding);
    for (const auto index : block_) {
      finding.pmu = parsed_.table.pmus[index].name;
      lose(finding);
    }
  }

  void report_byte_order_mark(std::string_view line) {
    const auto fields = papi_fields(line);
    const bool harmless = fields.empty() || fields[0].starts_with('#');
    add({.severity = harmless ? Severity::warning : Severity::error,
         .rule = "byte-order-mark",
         .message = "PAPI takes the byte order mark for part of a keyword, and ignores the line; save the "
                    "file without it"});
  }

  void add(Finding finding) {
    finding.where = here_;
    // A baseline names no line numbers, and must still tell this fault from the next of its kind.
    if (finding.preset.empty()) finding.term = valid_utf8(line_);
    parsed_.findings.push_back(std::move(finding));
  }

  void lose(Finding finding) {
    add(std::move(finding));
    parsed_.unread.push_back(parsed_.findings.back());
  }

  ParsedTable parsed_;
  Location here_;
  std::string line_;              ///< its start; empty for a fault of the whole file
  std::size_t work_ = 0;          ///< of writing references out
  std::vector<PmuState> states_;  ///< one for each PMU of the table
  std::map<std::pair<std::string, std::optional<int>>, std::size_t> indices_;
  std::set<std::size_t> block_;  ///< the PMUs that the next definition is for
  std::string block_component_;
  bool block_has_definitions_ = false;
  std::set<std::string> components_seen_;
  /// Per component, the lines at which PAPI stops if it has met its own PMU by then.
  std::map<std::string, std::vector<int>> stops_;
};

}  // namespace

ParsedTable parse_papi_csv(std::string_view text, const std::string& file) {
  return PapiCsvReader(file).read(text);
}

}  // namespace catkit
