#include "catkit/validate/summary/fit_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/assessment.hpp"

namespace catkit {
namespace {

constexpr std::size_t fit_line_width = 110;

/// As many whole remarks as fit on a line, and always the first.
std::string brief_remarks(const std::vector<std::string>& remarks) {
  auto line = remarks[0];
  std::size_t shown = 1;
  for (; shown < remarks.size() && line.size() + remarks[shown].size() < fit_line_width; ++shown) {
    line += "; " + remarks[shown];
  }
  return shown == remarks.size() ? line : fmt::format("{} (+{} more)", line, remarks.size() - shown);
}

std::string rates_text(std::vector<Term> terms) {
  std::ranges::stable_sort(terms, std::greater{}, &Term::weight);
  std::vector<std::string> parts;
  parts.reserve(terms.size());
  for (const auto& [quantity, weight] : terms)
    parts.push_back(fmt::format("{:.4g} per {}", weight, quantity));
  return join(parts);
}

nlohmann::ordered_json terms_json(const std::vector<Term>& terms) {
  auto json = nlohmann::ordered_json::object();
  for (const auto& term : terms) json[term.name] = term.weight;
  return json;
}

nlohmann::ordered_json alternatives_json(const std::vector<std::vector<Term>>& alternatives) {
  auto json = nlohmann::ordered_json::array();
  for (const auto& terms : alternatives) json.push_back(terms_json(terms));
  return json;
}

}  // namespace

const std::string& label_of(const Fit& fit) { return fit.preset.empty() ? fit.quantity : fit.preset; }

std::vector<std::string> remarks_on(const Fit& fit) {
  std::vector<std::string> remarks;
  if (!fit.reason.empty()) remarks.push_back(fit.reason);
  if (fit.shipped && !fit.shipped->refuted_by.empty()) {
    remarks.insert(remarks.begin(), fmt::format("the shipped formula, {}, is wrong on {}",
                                                Formula::sum(fit.shipped->formula.terms).text(),
                                                first_few(fit.shipped->refuted_by)));
  }
  std::vector<std::string> equals;
  equals.reserve(fit.alternatives.size());
  for (const auto& terms : fit.alternatives) equals.push_back(Formula::sum(terms).text());
  const auto name_equals = [&] {
    if (!equals.empty()) remarks.push_back("indistinguishable here from " + first_few(equals));
  };
  if (fit.terms.size() == 1) name_equals();
  remarks.insert(remarks.end(), fit.caveats.begin(), fit.caveats.end());
  if (fit.terms.size() > 1) name_equals();  // long formulas would crowd out the caveats
  return remarks;
}

std::string sentence_for(const Explanation& explanation) {
  auto sentence =
      explanation.terms.empty() ? std::string(name_of(explanation.kind)) : rates_text(explanation.terms);
  if (!explanation.only.empty()) sentence += ", " + join(explanation.only, " ") + " only";
  for (const auto& remark : explanation.remarks) sentence += "; " + remark;
  if (!explanation.alternatives.empty()) sentence += "; or " + rates_text(explanation.alternatives[0]);
  return sentence;
}

std::string fits_text(std::span<const Fit> fits, FitDetail detail) {
  std::size_t width = 6;
  for (const auto& fit : fits) width = std::max(width, label_of(fit).size());
  auto text = fmt::format("{:{}}  {:15}  {:>9}  {:>7}  {}\n", "preset", width, "verdict", "evidence", "error",
                          "formula");
  for (const auto& fit : fits) {
    const auto error = !fit.error ? "-" : fmt::format("{:.2f}%", *fit.error * 100);
    const auto formula = fit.terms.empty() ? "-" : Formula::sum(fit.terms).text();
    text += fmt::format("{:{}}  {:15}  {:>9}  {:>7}  {}\n", label_of(fit), width, name_of(fit.verdict),
                        fit.terms.empty() ? "-" : evidence_text(fit.bits), error, formula);
    const auto remarks = remarks_on(fit);
    if (remarks.empty()) continue;
    text +=
        fmt::format("    {}\n", detail == FitDetail::full ? join(remarks, "\n    ") : brief_remarks(remarks));
  }
  return text;
}

nlohmann::ordered_json fits_json(std::span<const Fit> fits) {
  using Json = nlohmann::ordered_json;
  auto array = Json::array();
  for (const auto& fit : fits) {
    Json json;
    json["quantity"] = fit.quantity;
    json["preset"] = fit.preset.empty() ? Json() : Json(fit.preset);
    json["verdict"] = name_of(fit.verdict);
    json["terms"] = terms_json(fit.terms);
    json["error"] = fit.error ? Json(*fit.error) : Json();
    json["evidence_bits"] = std::floor(fit.bits);
    json["overhead"] = fit.overhead;
    json["kernels"] = fit.kernels;
    json["together"] = fit.together ? Json(*fit.together) : Json();
    json["reason"] = fit.reason;
    json["alternatives"] = alternatives_json(fit.alternatives);
    json["undetermined"] = fit.undetermined;
    json["outliers"] = fit.outliers;
    json["untried"] = fit.untried;
    json["caveats"] = fit.caveats;
    json["shipped"] = !fit.shipped ? Json()
                                   : Json{{"verdict", name_of(fit.shipped->outcome)},
                                          {"terms", terms_json(fit.shipped->formula.terms)},
                                          {"refuted_by", fit.shipped->refuted_by}};
    array.push_back(std::move(json));
  }
  return array;
}

std::string explanations_text(std::span<const Explanation> explanations) {
  constexpr std::size_t widest = 48;
  const auto silent = [](const Explanation& each) { return each.kind == Explanation::Kind::silent; };
  std::size_t width = 0;
  for (const auto& each : explanations) {
    if (!silent(each)) width = std::clamp(each.event.size(), width, widest);
  }
  std::string text;
  std::vector<std::string> quiet;
  for (const auto& each : explanations) {
    if (silent(each)) {
      quiet.push_back(each.event);
    } else {
      text += fmt::format("{:{}}  {}\n", each.event, std::max<std::size_t>(width, 1), sentence_for(each));
    }
  }
  return quiet.empty() ? text : text + fmt::format("never above the noise floor: {}\n", first_few(quiet));
}

nlohmann::ordered_json explanations_json(std::span<const Explanation> explanations) {
  auto array = nlohmann::ordered_json::array();
  for (const auto& each : explanations) {
    auto& json = array.emplace_back();
    json["event"] = each.event;
    json["verdict"] = name_of(each.kind);
    json["terms"] = terms_json(each.terms);
    json["alternatives"] = alternatives_json(each.alternatives);
    json["only"] = each.only;
    json["text"] = sentence_for(each);
  }
  return array;
}

}  // namespace catkit
