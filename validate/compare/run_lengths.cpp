// Scales tables of counts to one run length for each kernel.
#include <numeric>
#include <optional>
#include <unordered_map>

#include "catkit/validate/compare/steps.hpp"

namespace catkit {
namespace {

/// What brings `work` to `reference`, if they are in proportion.
std::optional<double> scale_between(std::span<const double> work, std::span<const double> reference) {
  // A run's fixed costs do not grow with it, so scaling further would set healthy tables apart.
  constexpr double furthest = 1.1;
  if (work.size() != reference.size()) return std::nullopt;
  if (work.empty()) return 1;
  const double scale =
      std::reduce(reference.begin(), reference.end()) / std::reduce(work.begin(), work.end());
  const auto in_proportion = [&](double own, double other) {
    return std::abs(own * scale - other) <= 1e-3 * other;
  };
  if (std::max(scale, 1 / scale) > furthest || !std::ranges::equal(work, reference, in_proportion))
    return std::nullopt;
  return scale;
}

/// A control expects nothing, so only its neighbour tells how long it ran.
void lend_work_to_controls(std::vector<NodeKernel>& kernels) {
  auto lender = std::ranges::find_if(kernels, [](const NodeKernel& kernel) { return !kernel.work.empty(); });
  for (auto kernel = kernels.begin(); lender != kernels.end() && kernel != kernels.end(); ++kernel) {
    if (kernel->work.empty()) kernel->work = lender->work;
    lender = kernel;
  }
}

void rescale(Node& table, std::size_t row, double scale) {
  table.kernels[row].scale = scale;
  if (scale == 1) return;
  for (auto& event : table.events) {
    if (event.readings.empty()) continue;
    const double value = event.readings[row].value.get() * scale;
    // It is rounded for a second time.
    event.readings[row] = {value, value * ShortCount::precision};
  }
}

}  // namespace

void match_run_lengths(std::span<Node* const> tables) {
  struct Reference {
    std::vector<double> work;
    std::size_t identity;
  };
  std::unordered_map<std::size_t, std::vector<Reference>> by_name;
  std::size_t identities = 0;
  for (auto* table : tables) {
    lend_work_to_controls(table->kernels);
    for (std::size_t row = 0; row < table->kernels.size(); ++row) {
      auto& kernel = table->kernels[row];
      auto work = std::move(kernel.work);
      auto& references = by_name[kernel.identity];
      std::optional<double> scale;
      const auto match = std::ranges::find_if(references, [&](const Reference& each) {
        scale = scale_between(work, each.work);
        return scale.has_value();
      });
      kernel.identity = scale ? match->identity : identities++;
      if (!scale) references.push_back({std::move(work), kernel.identity});
      rescale(*table, row, scale.value_or(1));
    }
  }
}

}  // namespace catkit
