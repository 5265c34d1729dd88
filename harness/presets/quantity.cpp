#include "catkit/harness/presets/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"

namespace catkit {
namespace {

Formula read_derivation(const Toml& value, const std::vector<Quantity>& earlier) {
  const auto text = value.text();
  try {
    auto formula = Formula::parse(text, Formula::Hyphens::subtract);
    std::vector<std::string> names;
    names.reserve(earlier.size());
    for (const auto& quantity : earlier) names.push_back(quantity.name);
    for (const auto& name : formula.names()) {
      if (std::find(names.begin(), names.end(), name) == names.end()) {
        throw InputError(
            fmt::format("\"{}\" is not a quantity defined earlier{}", name, suggestion(name, names)));
      }
    }
    return formula;
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

double read_margin(const Toml& entry, std::string_view key, double otherwise) {
  const auto value = entry.find(key);
  if (value && value->number() < 0) value->fail(fmt::format("{} must not be negative", key));
  return value ? value->number() : otherwise;
}

/// The keys that a file's defaults can give too.
void read_judging(const Toml& entry, Quantity& quantity) {
  quantity.tolerance = {read_margin(entry, "tolerance", quantity.tolerance.relative),
                        read_margin(entry, "floor", quantity.tolerance.floor)};
  if (entry.find("edges")) quantity.edges = entry.texts_at("edges");
  if (entry.find("tested_by")) quantity.tested_by = entry.text_at("tested_by");
  if (const auto weights = entry.find("weights"))
    quantity.weights = static_cast<Weights>(weights->choice(weights_names));
  if (const auto strays = entry.find("strays")) {
    strays->allow_keys({"rate", "per"});
    quantity.strays = {read_margin(*strays, "rate", 0), strays->texts_at("per")};
  }
  if (const auto zero = entry.find("zero_unless_named")) quantity.zero_unless_named = zero->flag();
}

}  // namespace

const std::string* edge_of(const std::vector<std::string>& tags, const Quantity& quantity) {
  const auto tag = std::ranges::find_first_of(tags, quantity.edges);
  return tag == tags.end() ? nullptr : &*tag;
}

void read_quantities(const std::filesystem::path& path, std::vector<Quantity>& quantities) {
  for (const auto& file : toml_files(path)) {
    const auto document = Toml::read(file);
    document.allow_keys({"defaults", "quantity"});
    Quantity defaults;
    if (const auto entry = document.find("defaults")) {
      entry->allow_keys(
          {"tolerance", "floor", "edges", "tested_by", "weights", "strays", "zero_unless_named"});
      read_judging(*entry, defaults);
    }
    for (const auto& [name, entry] : document.entries_at("quantity")) {
      entry.allow_keys({"preset", "description", "tolerance", "floor", "edges", "generic", "derived",
                        "tested_by", "loop", "weights", "strays", "zero_unless_named", "miss",
                        "beyond_kernels"});
      constexpr std::size_t most_quantities = 1000;  // they are looked up one by one
      if (quantities.size() == most_quantities)
        entry.fail(fmt::format("more than the limit of {} quantities", most_quantities));
      auto quantity = defaults;
      quantity.name = name;
      quantity.preset = entry.text_at("preset");
      quantity.description = entry.text_at("description");
      quantity.generic = entry.text_at("generic");
      read_judging(entry, quantity);
      if (const auto derived = entry.find("derived"))
        quantity.derived = read_derivation(*derived, quantities);
      std::vector<double> parts;
      const auto formula = quantity.derived.value_or(Formula());
      quantity.beyond_kernels = entry.texts_at("beyond_kernels");
      for (const auto& part : formula.names()) {
        const auto& term = *find_quantity(quantities, part);
        if (parts.empty()) quantity.miss = term.miss;
        parts.push_back(term.loop);
        for (const auto& gap : term.beyond_kernels) add_once(quantity.beyond_kernels, gap);
      }
      if (const auto miss = entry.find("miss")) quantity.miss = static_cast<Miss>(miss->choice(miss_names));
      quantity.loop = read_margin(entry, "loop", formula.evaluate(parts));
      for (const auto& taken : {quantity.name, quantity.preset}) {
        if (find_quantity(quantities, taken) != nullptr)
          entry.fail(fmt::format("\"{}\" is already defined", taken));
      }
      quantities.push_back(std::move(quantity));
    }
  }
}

const std::vector<Quantity>& shipped_quantities() {
  static const auto& shipped = *new auto([] {  // outlives regions in static destructors
    std::vector<Quantity> quantities;
    read_quantities(data_folder() / "suites/quantities", quantities);
    return quantities;
  }());
  return shipped;
}

const Quantity* find_quantity(std::span<const Quantity> quantities, std::string_view name) {
  if (name.empty()) return nullptr;
  for (const auto& quantity : quantities) {
    if (equal_ignoring_case(quantity.name, name) || equal_ignoring_case(quantity.preset, name))
      return &quantity;
  }
  return nullptr;
}

const Quantity& named_quantity(std::span<const Quantity> quantities, std::string_view name,
                               const Location& where) {
  if (const auto* quantity = find_quantity(quantities, name)) return *quantity;
  std::vector<std::string> known;
  for (const auto& quantity : quantities) {
    known.push_back(quantity.name);
    if (!quantity.preset.empty()) known.push_back(quantity.preset);
  }
  throw InputError(where, fmt::format("unknown quantity or preset \"{}\"{}", name, suggestion(name, known)));
}

void derive_quantities(std::span<const Quantity> quantities, std::map<std::string, double>& counts) {
  for (const auto& quantity : quantities) {
    if (!quantity.derived || counts.contains(quantity.name)) continue;
    std::vector<double> parts;
    for (const auto& name : quantity.derived->names()) {
      if (const auto part = counts.find(name); part != counts.end()) parts.push_back(part->second);
    }
    if (parts.size() == quantity.derived->names().size())
      counts[quantity.name] = quantity.derived->evaluate(parts);
  }
}

}  // namespace catkit
