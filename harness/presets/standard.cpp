#include "catkit/harness/presets/standard.hpp"

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"

namespace catkit {
namespace {

std::vector<std::vector<std::string>> read_name_sets(const Toml& document, std::string_view key) {
  return transformed(document.items_at(key),
                     [](auto& entry) { return texts_of(entry.items(), &Toml::text); });
}

StandardPresets read_standard_presets() {
  const auto document = Toml::read(data_folder() / "suites/presets/standard.toml");
  document.allow_keys({"names", "gpu_names", "components", "partitions", "distinct", "alike"});
  StandardPresets standard{.names = document.texts_at("names"),
                           .gpu_names = document.texts_at("gpu_names"),
                           .components = document.texts_at("components")};
  for (const auto& entry : document.items_at("partitions")) {
    entry.allow_keys({"total", "parts", "strict"});
    const auto strict = entry.find("strict");
    standard.partitions.push_back(
        {entry.at("total").text(), entry.texts_at("parts"), !strict || strict->flag()});
  }
  standard.distinct = read_name_sets(document, "distinct");
  standard.alike = read_name_sets(document, "alike");
  return standard;
}

}  // namespace

const StandardPresets& standard_presets() {
  static const auto& standard = *new auto(read_standard_presets());  // outlives regions in static destructors
  return standard;
}

bool is_standard_preset(std::string_view name) {
  const auto& standard = standard_presets();
  return find_ignoring_case(standard.names, name) != nullptr ||
         find_ignoring_case(standard.gpu_names, name) != nullptr;
}

}  // namespace catkit
