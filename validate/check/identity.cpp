#include "catkit/validate/check/identity.hpp"

#include <cmath>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"

namespace catkit {

PmuView::PmuView(const PmuPresets& block, std::string name, const EventCatalogue& catalogue)
    : block_(&block), name_(std::move(name)) {
  if (const auto found = catalogue.find(pmu_key(block, name_)); found != catalogue.end())
    entries_ = &found->second;
}

const CatalogueEntry* PmuView::entry(const std::string& term) const {
  if (entries_ == nullptr) return nullptr;
  const auto found = entries_->find(term);
  return found == entries_->end() ? nullptr : &found->second;
}

std::string PmuView::identity(const std::string& term) const {
  const auto* known = entry(term);
  const auto& listed = known != nullptr && !known->encoding.empty() ? known->encoding : term;
  return canonical_encoding(text_at(block_->encodings, term, listed), block_->core_type);
}

std::optional<std::map<std::string, double>> PmuView::weights(const Formula& formula) const {
  const auto terms = formula.terms();
  if (!terms) return std::nullopt;
  std::map<std::string, double> result;
  for (const auto& term : *terms) result[identity(term.name)] += term.weight;
  std::erase_if(result, [](const auto& entry) { return std::abs(entry.second) < 1e-12; });
  return result;
}

std::vector<PmuView> views_of(const PmuPresets& block, const EventCatalogue& catalogue) {
  std::vector<PmuView> views;
  for (const auto& name : names_of(block)) {
    PmuView view(block, name, catalogue);
    if (view.listed() || block.aliases.empty() || find_ignoring_case(block.aliases, name) != nullptr)
      views.push_back(std::move(view));
  }
  return views;
}

}  // namespace catkit
