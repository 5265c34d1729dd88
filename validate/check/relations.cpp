#include "catkit/validate/check/relations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/base/text.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit {
namespace {

using Weights = std::map<std::string, double>;

struct Member {
  std::string name;  ///< in upper case
  const Preset* preset = nullptr;
  Weights weights;
};

Weights combined(Weights sum, const Weights& more, double factor) {
  for (const auto& [event, weight] : more) sum[event] += factor * weight;
  std::erase_if(sum, [](const auto& entry) { return std::abs(entry.second) < 1e-9; });
  return sum;
}

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool any_lists_both(const std::vector<std::vector<std::string>>& sets, const std::string& a,
                    const std::string& b) {
  return std::ranges::any_of(sets, [&](const auto& set) { return lists(set, a) && lists(set, b); });
}

/// Whether `part` is a part of `total`, or a part of one of its parts.
bool lies_within(const std::string& part, const std::string& total) {
  return std::ranges::any_of(standard_presets().partitions, [&](const Partition& partition) {
    return partition.total == total && std::ranges::any_of(partition.parts, [&](auto& next) {
             return next == part || lies_within(part, next);
           });
  });
}

bool must_differ(const std::string& a, const std::string& b) {
  const auto& standard = standard_presets();
  return any_lists_both(standard.distinct, a, b) ||
         std::ranges::any_of(standard.partitions, [&](auto& partition) {
           return lists(partition.parts, a) && lists(partition.parts, b);
         });
}

std::string cited(const std::vector<const Member*>& members, std::string_view separator) {
  const auto cite = [](const Member* each) {
    return fmt::format("{} (line {})", each->name, each->preset->where.line);
  };
  return join(texts_of(members, cite), separator);
}

class RelationCheck {
 public:
  explicit RelationCheck(const PmuView& pmu) : pmu_(pmu) {
    for (const auto& preset : pmu.block().presets) {
      if (!is_standard_preset(preset.name)) continue;
      auto weights = pmu.weights(preset.formula);
      // A term with no weight changes what the others count, as the Pentium 4's tagging events do.
      const auto terms = preset.formula.terms();
      if (!weights || weights->empty() || !terms || std::ranges::count(*terms, 0.0, &Term::weight) > 0)
        continue;
      for (const auto& name : preset.formula.names()) spellings_.emplace(pmu.identity(name), name);
      members_[upper(preset.name)] = {upper(preset.name), &preset, std::move(*weights)};
    }
  }

  std::vector<Finding> run() && {
    for (const auto& partition : standard_presets().partitions) check_partition(partition);
    for (auto first = members_.begin(); first != members_.end(); ++first) {
      for (auto second = std::next(first); second != members_.end(); ++second)
        check_pair(first->second, second->second);
    }
    return std::move(findings_);
  }

 private:
  void check_partition(const Partition& partition) {
    const auto found = members_.find(partition.total);
    if (found == members_.end()) return;
    const auto& total = found->second;
    std::vector<const Member*> parts;
    Weights sum;
    for (const auto& name : partition.parts) {
      if (!members_.contains(name)) continue;
      parts.push_back(&members_.at(name));
      sum = combined(std::move(sum), parts.back()->weights, 1);
    }
    const auto remainder = combined(total.weights, sum, -1);
    if (parts.empty() || remainder.empty()) return;
    // No count is negative, so only a remainder with both signs can be zero.
    const auto positive =
        std::ranges::count_if(remainder, [](const auto& entry) { return entry.second > 0; });
    const bool whole = parts.size() == partition.parts.size();
    const auto its_parts = (parts.size() > 1 ? "its parts " : "its part ") + cited(parts, " + ");
    bool provable = partition.strict;
    std::string cause;
    if (positive == 0) {
      cause = fmt::format("is less than {} by {}", its_parts, text_of(combined({}, remainder, -1)));
    } else if (whole && partition.strict && positive == std::ssize(remainder)) {
      cause = fmt::format("is more than {} by {}", its_parts, text_of(remainder));
    } else if (const auto* other = whole ? relative_equal_to(sum, total) : nullptr) {
      cause = fmt::format("differs from {}, which add up to {}", its_parts, cited({other}, ""));
      // A unified cache's total and its data part can be one count, measured in two ways.
      provable = provable && lies_within(total.name, other->name);
    } else {
      return;
    }
    parts.push_back(&total);
    report(provable ? Severity::error : Severity::warning, "parts-do-not-sum", parts,
           cited({&total}, "") + " " + cause);
  }

  /// A preset that by its meaning is larger or smaller than `total`, and has these weights.
  [[nodiscard]] const Member* relative_equal_to(const Weights& sum, const Member& total) const {
    for (const auto& [name, member] : members_) {
      if (!combined(member.weights, sum, -1).empty() ||
          any_lists_both(standard_presets().alike, name, total.name))
        continue;
      if (lies_within(name, total.name) || lies_within(total.name, name)) return &member;
    }
    return nullptr;
  }

  void check_pair(const Member& a, const Member& b) {
    if (a.weights.size() != b.weights.size() || a.weights.begin()->first != b.weights.begin()->first ||
        !combined(a.weights, b.weights, -1).empty() ||
        any_lists_both(standard_presets().alike, a.name, b.name)) {
      return;
    }
    // One note on both is the author's word that the hardware cannot tell them apart.
    const bool admitted =
        std::ranges::find_first_of(a.preset->caveats, b.preset->caveats) != a.preset->caveats.end();
    const bool provable = must_differ(a.name, b.name) && !admitted;
    report(provable ? Severity::error : Severity::warning, "distinct-presets-identical", {&a, &b},
           fmt::format("{} mean different things but are both {}", cited({&a, &b}, " and "),
                       a.preset->formula.text()));
  }

  [[nodiscard]] std::string text_of(const Weights& weights) const {
    const auto spelled = [&](const auto& entry) { return Term{spellings_.at(entry.first), entry.second}; };
    return Formula::sum(transformed(weights, spelled)).text();
  }

  void report(Severity severity, const std::string& rule, const std::vector<const Member*>& members,
              const std::string& message) {
    for (const auto* member : members)
      findings_.push_back(pmu_.finding(severity, rule, *member->preset, message));
  }

  const PmuView& pmu_;
  std::map<std::string, Member> members_;
  std::map<std::string, std::string> spellings_;  ///< by identity
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check_relations(const PmuView& pmu) { return RelationCheck(pmu).run(); }

}  // namespace catkit
