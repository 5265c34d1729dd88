#include "catkit/tests/pmu/simulator/model/model.hpp"

#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace catkit::simulator {
namespace {

std::uint64_t hex(std::string_view text) { return std::stoull(std::string(text), nullptr, 16); }

/// A table's entries in the order of the file, since a formula can use those above it.
std::vector<std::pair<std::string, const toml::node*>> entries(toml::node_view<const toml::node> table) {
  std::vector<std::pair<std::string, const toml::node*>> found;
  if (!table) return found;
  for (const auto& [key, value] : *table.as_table()) found.emplace_back(key.str(), &value);
  std::ranges::sort(found, {}, [](const auto& entry) { return entry.second->source().begin; });
  return found;
}

std::vector<toml::node_view<const toml::node>> items(toml::node_view<const toml::node> list) {
  std::vector<toml::node_view<const toml::node>> found;
  for (std::size_t i = 0; list[i]; ++i) found.push_back(list[i]);
  return found;
}

void add_numbers(toml::node_view<const toml::node> list, std::vector<std::uint64_t>& numbers) {
  for (const auto item : items(list)) numbers.push_back(item.value<std::uint64_t>().value());
}

/// "d0-e6" is a range of event codes, and "04a3" one code and unit mask. A fixed counter takes no modifier.
Core::Constraint constraint(std::string_view events, std::uint64_t counters) {
  constexpr std::uint64_t edge_invert_and_counter_mask = 0xff840000;
  const auto first = hex(events.substr(0, events.find('-')));
  if (events.size() != 4) return {0xff, first, hex(events.substr(events.find('-') + 1)), counters};
  return {0xffff | (counters >> first_fixed_counter != 0 ? edge_invert_and_counter_mask : 0), first, first,
          counters};
}

void read_events(toml::node_view<const toml::node> group, Core& core) {
  const double least = group["noise"][0].value_or(0.0);
  const double most = group["noise"][1].value_or(0.0);
  for (const auto& [key, value] : entries(group["count"])) {
    const auto split = key.find('_');
    const Encoding encoding{hex(key.substr(1, split - 1)),
                            split == key.npos ? 0 : hex(key.substr(split + 1))};
    // Each event has its own place in the range, and most are near the low end.
    const double place = static_cast<double>((encoding.config + encoding.extra) * 2654435761 % 97) / 96;
    core.events[encoding] = {core.signals.formula(value->value<std::string>().value()),
                             group["speculative"].value_or(false),
                             {least + (most - least) * place * place, group["stray"].value_or(0.0)}};
  }
}

/// A file adds to those that it includes, and its values replace theirs.
void read_core(const std::filesystem::path& path, Core& core) {
  const toml::table file = toml::parse_file(path.string());
  for (const auto other : items(file["include"])) read_core(path.parent_path() / other.value_or(""), core);
  for (const auto& [name, value] : entries(file["classes"]))
    core.signals.add_class(name, value->value_or(""));
  for (const auto& [name, value] : entries(file["signals"]))
    core.signals.add_formula(name, value->value_or(""));
  for (const auto& [name, value] : entries(file["format"])) core.format[name] = value->value_or("");
  for (const auto& [name, value] : entries(file["named"])) core.named_events[name] = value->value_or(0ULL);
  for (const auto& [events, value] : entries(file["constraints"]))
    core.constraints.push_back(constraint(events, value->value_or(0ULL)));
  for (const auto each : items(file["extra_registers"])) {
    core.extra_registers.push_back({{}, each["count"].value_or(1U), each["valid_bits"].value_or(0ULL)});
    add_numbers(each["configs"], core.extra_registers.back().configs);
  }
  core.counters = file["counters"].value_or(core.counters);
  core.issue_width = file["issue_width"].value_or(core.issue_width);
  core.retire_width = file["retire_width"].value_or(core.retire_width);
  add_numbers(file["paired_codes"], core.paired_codes);
  add_numbers(file["overlapping_codes"], core.overlapping_codes);
  add_numbers(file["two_field_codes"], core.two_field_codes);
  for (const auto group : items(file["events"])) read_events(group, core);
}

}  // namespace

std::uint64_t Core::allowed_counters(Encoding encoding) const {
  for (const auto& [compared_bits, first, last, allowed] : constraints) {
    if (const auto bits = encoding.config & compared_bits; bits >= first && bits <= last) return allowed;
  }
  return (std::uint64_t{1} << counters) - 1;
}

const ExtraRegisters* Core::registers_for(Encoding encoding) const {
  for (const auto& registers : extra_registers) {
    if (std::ranges::count(registers.configs, encoding.code_and_mask()) > 0) return &registers;
  }
  return nullptr;
}

static Selection find_selection(const Core& core, Encoding encoding) {
  const auto& events = core.events;
  const auto* registers = core.registers_for(encoding);
  encoding.config &= ~(std::uint64_t{1} << 21);  // the other thread is idle
  if (registers == nullptr) encoding.extra = 0;
  if (registers != nullptr) encoding.config += registers->configs[0] - encoding.code_and_mask();
  if (const auto exact = events.find(encoding); exact != events.end()) return {{&exact->second}};

  const auto code = encoding.code();
  Selection selection{
      {}, std::ranges::count(core.overlapping_codes, code) > 0, encoding.counter_mask(), encoding.inverted()};
  if (const auto plain = events.find({encoding.code_and_mask(), encoding.extra}); plain != events.end()) {
    selection.parts = {&plain->second};
    return selection;
  }
  const bool two_fields = std::ranges::count(core.two_field_codes, code) > 0;
  const EventDefinition* bare = nullptr;
  bool has_masks = false;
  std::vector<std::uint64_t> selected;
  for (const auto& [known, definition] : events) {
    if (known.code() != code || known.config != known.code_and_mask() || known.extra != 0 || code == 0)
      continue;
    const auto mask = known.unit_mask();
    if (mask == 0) bare = &definition;
    has_masks = has_masks || mask != 0;
    const auto field = !two_fields ? mask : mask > 0xf ? 0xf0 : 0x0f;
    if (mask == 0 || (encoding.unit_mask() & field) != mask) continue;
    // Masks come in ascending order, and one that only names several others adds nothing.
    std::uint64_t covered = 0;
    for (const auto other : selected) covered |= (other & ~mask) == 0 ? other : 0;
    if (covered == mask) continue;
    selected.push_back(mask);
    selection.parts.push_back(&definition);
  }
  if (bare != nullptr && !has_masks) selection.parts = {bare};
  return selection;
}

const Selection& Core::select(Encoding encoding) const {
  const auto known = selections.find(encoding);
  return known != selections.end() ? known->second : selections[encoding] = find_selection(*this, encoding);
}

std::size_t Model::core_of(int cpu) const {
  static const auto processors = static_cast<std::size_t>(::sysconf(_SC_NPROCESSORS_CONF));
  return static_cast<std::size_t>(cpu) * cores.size() / processors;
}

Model read_model(const std::string& path) {
  const toml::table file = toml::parse_file(path);
  Model model{file["name"].value_or(""), file["vendor"].value_or(""), file["family"].value_or(0),
              file["model"].value_or(0), file["flags"].value_or(""),  file["libpfm"].value_or("perf")};
  for (std::size_t level = 0; level < model.cache_bytes.size(); ++level)
    model.cache_bytes[level] =
        1024 * file["cache_kib"][level].value_or(std::array{32.0, 1024.0, 32768.0}[level]);
  for (const auto pmu : items(file["pmu"])) {
    auto& core = model.cores.emplace_back(Core{pmu["name"].value_or("cpu"), pmu["type"].value_or(4U)});
    read_core(std::filesystem::path(path).parent_path() / pmu["core"].value_or(""), core);
    for (const auto& [formula, name] : {std::pair{&core.uops, "uops"},
                                        {&core.latency, "latency"},
                                        {&core.divider_cycles, "divider_cycles"},
                                        {&core.serialises, "serialises"},
                                        {&core.fuses, "fuses"},
                                        {&core.calls, "call"},
                                        {&core.returns, "return"},
                                        {&core.no_access, "no_access"}})
      *formula = core.signals.formula(name);
  }
  return model;
}

}  // namespace catkit::simulator
