// libpfm4's names in the catalog. Some of its encodings are wrong, so every other source comes before it.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/terms.hpp"

namespace catkit {
namespace {

/// The same for libpfm4's OCR:DEMAND_RFO_L3_MISS and Intel's OCR.DEMAND_RFO.L3_MISS.
std::string spelling_key(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '.'; }, '_');
  return lower(name);
}

/// The name without its modifiers.
std::string event_and_masks(std::string name) {
  std::ranges::replace(name, '.', ':');
  std::vector<std::string> parts;
  for (const auto part : split(name, ':')) {
    if (part.size() > 1 && part.find('=') == std::string_view::npos) parts.emplace_back(part);
  }
  return join(parts, ":");
}

/// `right`, with each field in which `modified` differs from `plain`.
ConfigWords with_modifiers(ConfigWords right, const SysfsPmu& pmu, const ConfigWords& plain,
                           const ConfigWords& modified) {
  for (std::size_t word = 0; word < right.size(); ++word) {
    auto changed = modified[word] ^ plain[word];
    for (const auto& [name, field] : pmu.format) {
      if (field.word == word && (changed & field.mask) != 0) changed |= field.mask;
    }
    right[word] = (right[word] & ~changed) | (modified[word] & changed);
  }
  return right;
}

}  // namespace

const std::map<std::string, ConfigWords>& PerfCatalog::vendor_encodings(const SysfsPmu& core) {
  if (vendor_encodings_.contains(&core)) return vendor_encodings_[&core];
  std::map<std::string, ConfigWords> encodings;
  const auto add = [&](const std::string& name, std::string_view terms) {
    try {
      encodings.emplace(spelling_key(name), encode_terms(core, terms));
    } catch (const InputError&) {  // it needs a term that this kernel lacks
    }
  };
  for (const auto& listed : listed_events(core)) add(listed.name, listed.terms);
  const auto table = data_folder() / "results" / libpfm_name(&core) / "presets.toml";
  std::error_code absent;
  for (const auto& block : exists(table, absent) ? Toml::read(table).items_at("pmu") : std::vector<Toml>{}) {
    for (const auto& [name, value] : block.entries_at("encodings")) {
      const auto text = value.text();
      const auto parts = split(text, '/');
      add(name, parts[parts.size() > 1 ? 1 : 0]);
    }
  }
  return vendor_encodings_[&core] = std::move(encodings);
}

/// libpfm4 gives some events the code 0 by mistake. Linux then counts another event, or nothing.
void PerfCatalog::refuse_false_pseudo_encoding(const PerfEvent& event, const std::string& name) {
  constexpr std::array<std::uint64_t, 2> known_everywhere{0x100, 0x300};  // instructions, reference cycles
  if (!has_pseudo_encoding(event) || std::ranges::count(known_everywhere, event.config[0]) > 0) return;
  std::string meaning = "no event";
  for (const auto& named : sysfs_events(*event.pmu)) {
    if (encode_terms(*event.pmu, named.terms) != event.config) continue;
    if (!is_topdown_slots(event) || equal_ignoring_case(split(name, ':').back(), named.name)) return;
    meaning = named.name;
  }
  throw Refused(
      Status::unsupported, {name},
      fmt::format("{}: libpfm4 encodes it as {}, which is {} to this Linux; give the vendor's code, or its "
                  "event list in CATKIT_EVENT_LISTS",
                  name, event.info.encoding, meaning));
}

std::optional<PerfEvent> PerfCatalog::find_in_libpfm(const SysfsPmu* core, std::string_view name) {
  const auto prefix = name.find("::");
  const std::string bare(prefix == std::string_view::npos ? name : name.substr(prefix + 2));
  for (const auto& table : libpfm_tables(core)) {
    if (prefix != std::string_view::npos && !equal_ignoring_case(name.substr(0, prefix), table)) continue;
    auto encoding = pfm_encode(table + "::" + bare);
    if (encoding.outcome == PfmOutcome::unknown_event || encoding.outcome == PfmOutcome::unknown_unit_mask)
      continue;
    if (encoding.outcome != PfmOutcome::encoded) throw InputError(encoding.problem);
    const auto stem = event_and_masks(bare);
    bool vouched_for = false;
    // The full name has the default unit mask.
    for (const auto& known : {stem, event_and_masks(encoding.full_name.substr(encoding.pmu.size()))}) {
      if (vouched_for || core == nullptr || !vendor_encodings(*core).contains(spelling_key(known))) continue;
      const auto plain = stem == bare ? encoding.config : pfm_encode(table + "::" + stem).config;
      encoding.config =
          with_modifiers(vendor_encodings(*core).at(spelling_key(known)), *core, plain, encoding.config);
      vouched_for = true;
    }
    auto event = raw_event(core, encoding.config);
    if (!vouched_for) refuse_false_pseudo_encoding(event, stem);
    event.info.description = encoding.description;
    if (encoding.mode) set_mode(event, *encoding.mode);
    return event;
  }
  return std::nullopt;
}

}  // namespace catkit
