// The result of cat-check as JUnit XML and as Markdown. Both quote a table's text, which must stay text.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/validate/summary/check_summary.hpp"
#include "catkit/validate/summary/xml.hpp"

namespace catkit {
namespace {

std::string markdown_escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    const bool makes_link = c == '.' && out.ends_with("www");
    if (makes_link || std::string_view("\\`*_[]<>|&~#!@$:").find(c) != std::string_view::npos) out += '\\';
    out += c == '\n' ? ' ' : c;
  }
  return out;
}

std::string markdown_row(std::initializer_list<std::string_view> cells) {
  std::string row = "|";
  for (const auto cell : cells) row += " " + markdown_escaped(cell) + " |";
  return row + "\n";
}

std::string markdown_table(std::string_view title, std::initializer_list<std::string_view> header,
                           const std::string& rows) {
  if (rows.empty()) return "";
  auto text = fmt::format("\n### {}\n\n{}|", title, markdown_row(header));
  for (std::size_t i = 0; i < header.size(); ++i) text += "---|";
  return text + "\n" + rows;
}

struct JunitCase {
  std::vector<std::string> errors;
  std::vector<std::string> output;
  std::string skipped;
};

/// By PMU, then by preset.
using JunitSuites = std::map<std::string, std::map<std::string, JunitCase>>;

JunitSuites junit_suites(const Check& check) {
  JunitSuites suites;
  for (const auto& pmu : check.pmus) {
    for (const auto& [name, evidence] : pmu.presets) {
      suites[pmu.name][name].skipped = !pmu.unchecked.empty()
                                           ? "unchecked: there is no event list here for this PMU"
                                       : check.judged ? "not-measured"
                                                      : "";
    }
  }
  for (const auto& verdict : check.verdicts) {
    auto& test = suites[verdict.pmu][verdict.preset];
    test.skipped =
        verdict.ruling == Ruling::pass ? "" : fmt::format("{}: {}", name_of(verdict.ruling), verdict.reason);
    std::ranges::move(verdict_details(verdict), std::back_inserter(test.output));
  }
  for (const auto& finding : check.findings) {
    auto& test = suites[finding.pmu][finding.preset];
    (finding.severity == Severity::error ? test.errors : test.output)
        .push_back(fmt::format("{}: {}: {} [{}]", finding.where.text(), name_of(finding.severity),
                               finding.message, finding.rule));
  }
  for (const auto& [finding, reason] : check.accepted)
    suites[finding.pmu][finding.preset].skipped = fmt::format("{} is accepted: {}", finding.rule, reason);
  return suites;
}

std::string junit_suite(const std::string& name, const std::map<std::string, JunitCase>& tests) {
  std::string cases;
  int failures = 0;
  int skipped = 0;
  for (const auto& [preset, test] : tests) {
    cases += fmt::format(R"(    <testcase classname="{}" name="{}">)", name,
                         preset.empty() ? "syntax" : xml_escaped(preset));
    if (!test.errors.empty()) {
      ++failures;
      cases += fmt::format(R"(<failure message="{}">{}</failure>)", xml_escaped(test.errors[0]),
                           xml_escaped(join(test.errors, "\n")));
    } else if (!test.skipped.empty()) {
      ++skipped;
      cases += fmt::format(R"(<skipped message="{}"/>)", xml_escaped(test.skipped));
    }
    if (!test.output.empty())
      cases += fmt::format("<system-out>{}</system-out>", xml_escaped(join(test.output, "\n")));
    cases += "</testcase>\n";
  }
  return fmt::format(
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n{}  "
      "</testsuite>\n",
      name, tests.size(), failures, skipped, cases);
}

}  // namespace

std::string check_junit(const Check& check) {
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cat-check\">\n";
  for (const auto& [pmu, tests] : junit_suites(check))
    text += junit_suite(xml_escaped(pmu.empty() ? check.file : pmu), tests);
  return text + "</testsuites>\n";
}

std::string check_markdown(const Check& check) {
  auto text = fmt::format("## cat-check: {}\n\n{}.\n", markdown_escaped(check.file),
                          markdown_escaped(check_totals(check)));
  for (const auto& note : check.notes) text += "\nNote: " + markdown_escaped(note) + "\n";
  std::string rows;
  for (const auto& [finding, pmus] : grouped(check.findings)) {
    rows += markdown_row({std::to_string(finding.where.line), name_of(finding.severity), finding.rule,
                          finding.preset, join(pmus), finding.message});
  }
  text += markdown_table("Findings", {"Line", "Severity", "Rule", "Preset", "PMUs", "Message"},
                         std::exchange(rows, ""));
  for (const auto& verdict : check.verdicts) {
    auto details = verdict_details(verdict);
    details.insert(details.begin(), verdict.reason);
    rows += markdown_row({verdict.pmu, verdict.preset, name_of(verdict.ruling), name_of(verdict.source),
                          name_of(verdict.evidence), join(details, "; ")});
  }
  text += markdown_table("Verdicts", {"PMU", "Preset", "Verdict", "Counts", "Listed as", "Details"},
                         std::exchange(rows, ""));
  for (const auto& [finding, reason] : check.accepted)
    rows +=
        markdown_row({std::to_string(finding.where.line), finding.rule, finding.preset, finding.pmu, reason});
  text += markdown_table("Accepted by the baseline", {"Line", "Rule", "Preset", "PMU", "Reason"},
                         std::exchange(rows, ""));
  for (const auto& pmu : check.pmus)
    rows += markdown_row({pmu.name, pmu.unchecked.empty() ? "checked" : "unchecked", evidence_totals(pmu),
                          join(pmu.missing, " ")});
  return text + markdown_table("Coverage", {"PMU", "Event names", "Presets", "Missing"}, rows);
}

}  // namespace catkit
