#include "catkit/components/perf/event_list.hpp"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/perf/catalog.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

/// One event's fields as text, under lower-case keys.
struct ListEntry {
  std::map<std::string, std::string> fields;
  fs::path file;

  [[nodiscard]] std::string text(std::initializer_list<const char*> keys) const {
    for (const char* key : keys) {
      if (auto value = text_at(fields, key); !value.empty()) return value;
    }
    return "";
  }
  [[nodiscard]] std::string name() const { return text({"eventname", "name", "archstdevent"}); }
  /// Where a field lists several values, perf takes the first.
  [[nodiscard]] std::uint64_t number(std::initializer_list<const char*> keys) const {
    const auto value = text(keys);
    if (value.empty() || value == "null") return 0;
    if (const auto parsed = parse_unsigned(split(value, ',').front())) return *parsed;
    throw InputError(
        {file}, fmt::format("event {:.80}: {} is \"{:.40}\", not a number", name(), *keys.begin(), value));
  }
};

std::vector<ListEntry> read_list_file(const fs::path& file) {
  const auto text = read_file(file);
  const auto shallow = [&](int depth, auto, auto&) {
    if (depth > 16) throw InputError({file}, "it nests deeper than any event list");
    return true;
  };
  nlohmann::json document;
  try {
    // The parser that takes a callback is quadratic in an array's objects, so it checks odd files only.
    const bool odd = std::ranges::count(text, '[') > 10'000;
    document = odd ? nlohmann::json::parse(text, shallow) : nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const auto before = std::string_view(text).substr(0, error.byte);
    throw InputError({file, static_cast<int>(std::ranges::count(before, '\n')) + 1},
                     fmt::format("not JSON: {:.200}", error.what()));
  }
  const auto* events = &document;
  for (const char* key : {"Events", "events"}) {
    if (document.contains(key)) events = &document[key];
  }
  std::vector<ListEntry> entries;
  if (!events->is_array()) return entries;
  for (const auto& event : *events) {
    if (!event.is_object()) continue;
    ListEntry entry{.file = file};
    for (const auto& [key, value] : event.items()) {
      if (value.is_string()) entry.fields[lower(key)] = trim(value.get_ref<const std::string&>());
      if (value.is_number()) entry.fields[lower(key)] = value.dump();
    }
    if (!entry.name().empty() && !entry.fields.contains("metricexpr")) entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<ListEntry> read_list_folder(const fs::path& folder) {
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  std::ranges::sort(files);
  std::vector<ListEntry> entries;
  for (const auto& file : files) {
    if (lower(file.extension().string()) != ".json") continue;
    for (auto& entry : read_list_file(file)) entries.push_back(std::move(entry));
  }
  return entries;
}

/// Fills in Arm's entries that only refer to an architectural event, from the folder with the mapfile.
void add_architectural_fields(std::vector<ListEntry>& entries) {
  std::map<std::string, ListEntry> standard;
  for (auto& entry : entries) {
    const auto wanted = lower(entry.text({"archstdevent"}));
    if (wanted.empty()) continue;
    for (auto folder = fs::absolute(entry.file).parent_path(); standard.empty() && folder.has_relative_path();
         folder = folder.parent_path()) {
      if (!fs::exists(folder / "mapfile.csv")) continue;
      for (auto& known : read_list_folder(folder)) standard[lower(known.name())] = std::move(known);
      break;
    }
    if (standard.empty())
      throw InputError({entry.file},
                       "ArchStdEvent needs the architecture's folder, with its mapfile.csv, above");
    // A name that is missing here is a standard metric, and has no code.
    if (const auto found = standard.find(wanted); found != standard.end())
      entry.fields.insert(found->second.fields.begin(), found->second.fields.end());
  }
}

bool matches_whole(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (::regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB | REG_ICASE) != 0)
    return false;
  const bool matches = ::regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  ::regfree(&compiled);
  return matches;
}

/// x86 keys are patterns over vendor-family-model[-stepping]; Arm's are MIDR values.
bool mapfile_key_matches(std::string_view key, const Cpu& cpu, std::uint64_t stepping) {
  if (const auto midr = parse_unsigned(key))
    return cpu.id == fmt::format("arm-{:02X}-{:03X}", *midr >> 24 & 0xff, *midr >> 4 & 0xfff);
  const auto model = cpu.id.rfind('-') + 1;
  const auto id =
      fmt::format("{}{:X}", cpu.id.substr(0, model), parse_unsigned(cpu.id.substr(model), 16).value_or(0));
  return matches_whole(std::string(key), id) ||
         matches_whole(std::string(key), fmt::format("{}-{:X}", id, stepping));
}

/// What a mapfile gives for this CPU; nothing for a CPU that it does not list.
std::optional<fs::path> mapped_path(const fs::path& folder, const Cpu& cpu, std::uint64_t stepping) {
  const auto file = folder / "mapfile.csv";
  const auto text = read_file(file);
  bool lists_a_cpu = false;
  for (auto rest = without_bom(text); !rest.empty();) {
    const auto line = take_line(rest);
    const auto cells = split(line, ',');
    if (cells.size() < 4 || line.starts_with('#') || trim(cells[3]) != "core") continue;
    lists_a_cpu = true;
    if (mapfile_key_matches(trim(cells[0]), cpu, stepping))
      return folder / fs::path(trim(cells[2])).relative_path();
  }
  if (!lists_a_cpu)
    throw InputError({file}, "no line has the form CPU,VERSION,PATH,core with commas and no quotes");
  return std::nullopt;
}

/// Intel's lists give the fixed counters pseudo-codes, where the kernel wants the architectural ones.
std::string_view fixed_counter_terms(const std::string& name) {
  if (name == "inst_retired.any" || name == "inst_retired.any_p") return "event=0xc0";
  if (name == "cpu_clk_unhalted.thread" || name == "cpu_clk_unhalted.core") return "event=0x3c";
  if (name == "cpu_clk_unhalted.thread_any") return "event=0x3c,any=1";
  return name == "cpu_clk_unhalted.ref" ? "event=0x0,umask=0x3" : "";
}

std::string terms_of(const ListEntry& entry) {
  if (const auto fixed = fixed_counter_terms(lower(entry.name())); !fixed.empty()) return std::string(fixed);
  if (entry.fields.contains("configcode")) return fmt::format("config={:#x}", entry.number({"configcode"}));
  auto terms =
      fmt::format("event={:#x}", entry.number({"eventcode", "code"}) | entry.number({"extsel"}) << 8);
  const auto add = [&](std::string_view term, std::uint64_t value) {
    if (value != 0) terms += fmt::format(",{}={:#x}", term, value);
  };
  add("umask", entry.number({"umask"}) | entry.number({"umaskext"}) << 8);
  constexpr std::pair<const char*, const char*> plain[] = {
      {"countermask", "cmask"},       {"invert", "inv"},        {"edgedetect", "edge"},
      {"anythread", "any"},           {"equal", "eq"},          {"portmask", "ch_mask"},
      {"fcmask", "fc_mask"},          {"rdwrmask", "rdwrmask"}, {"enallcores", "enallcores"},
      {"enallslices", "enallslices"}, {"sliceid", "sliceid"},   {"threadmask", "threadmask"}};
  for (const auto& [key, term] : plain) add(term, entry.number({key}));
  // An unknown register becomes a term that no PMU has, so the event is refused and not miscounted.
  const auto msr = entry.number({"msrindex"});
  const std::map<std::uint64_t, std::string> msr_terms{
      {0x1a6, "offcore_rsp"}, {0x1a7, "offcore_rsp"}, {0x3f6, "ldlat"}, {0x3f7, "frontend"}};
  if (msr != 0)
    add(msr_terms.contains(msr) ? msr_terms.at(msr) : fmt::format("msr_{:x}", msr),
        entry.number({"msrvalue"}));
  if (const auto filter = entry.text({"filter"}); filter.find('=') != std::string::npos)
    terms += "," + filter;
  return terms;
}

bool unit_names_pmu(const std::string& unit, const SysfsPmu& pmu) {
  const std::map<std::string, std::string> sysfs_names{
      {"cbo", "cbox"},     {"sbo", "sbox"},     {"qpi ll", "qpi"},     {"upi ll", "upi"}, {"imph-u", "arb"},
      {"l3pmc", "amd_l3"}, {"dfpmc", "amd_df"}, {"umcpmc", "amd_umc"}, {"core", "cpu"}};
  return names_pmu(text_at(sysfs_names, unit, unit), pmu);
}

using ListedEvents = std::map<const SysfsPmu*, std::vector<NamedEvent>>;

/// `core` takes the entries that name no unit. With `only`, no other PMU takes any.
void add_list(const fs::path& path, const SysfsPmu* core, bool only, PerfCatalog& catalog,
              ListedEvents& events) {
  auto entries = fs::is_directory(path) ? read_list_folder(path) : read_list_file(path);
  add_architectural_fields(entries);
  std::erase_if(entries, [](const ListEntry& entry) {
    return entry.text({"eventcode", "code", "configcode", "umask"}).empty();
  });
  if (entries.empty()) throw InputError({path}, "it lists no event with a name and a code");
  for (const auto& entry : entries) {
    const auto unit = lower(entry.text({"unit"}));
    if (unit.empty() && core == nullptr && catalog.hybrid()) {
      throw InputError({path},
                       fmt::format("this CPU has several core types; say which the list is for, as in {}={}",
                                   catalog.core_pmus().front()->name, path.string()));
    }
    const NamedEvent event{
        .name = entry.name(),
        .terms = terms_of(entry),
        .description = entry.text({"briefdescription", "publicdescription", "description"})};
    for (const auto& pmu : catalog.pmus()) {
      const bool wanted = unit.empty() ? &pmu == core : unit_names_pmu(unit, pmu) && (!only || &pmu == core);
      if (wanted) events[&pmu].push_back(event);
    }
  }
}

}  // namespace

bool names_pmu(std::string_view name, const SysfsPmu& pmu) {
  std::string_view own = pmu.name;
  if (equal_ignoring_case(name, own)) return true;
  if (pmu.core) return false;
  const auto in_full = "uncore_" + std::string(name);
  if (equal_ignoring_case(in_full, own)) return true;
  const auto last = own.rfind('_');
  if (last == std::string_view::npos || !parse_unsigned(own.substr(last + 1))) return false;
  own = own.substr(0, last);
  return equal_ignoring_case(name, own) || equal_ignoring_case(in_full, own);
}

ListedEvents read_event_lists(std::span<const fs::path> paths, PerfCatalog& catalog) {
  ListedEvents events{{nullptr, {}}};
  const auto cores = catalog.core_pmus();
  for (auto path : paths) {
    const SysfsPmu* core = cores.size() == 1 ? cores.front() : nullptr;
    for (const auto* named : cores) {
      if (!path.string().starts_with(named->name + "=")) continue;
      path = path.string().substr(named->name.size() + 1);
      core = named;
    }
    for (const char* below : {"arch/", ""}) {
      const auto folder =
          path / (std::string(below) + (catalog.cpu_of(core).id.starts_with("arm") ? "arm64" : "x86"));
      if (fs::exists(folder / "mapfile.csv")) path = folder;
    }
    if (!fs::exists(path / "mapfile.csv")) {
      add_list(path, core, false, catalog, events);
      continue;
    }
    const auto cpuinfo = read_system_file(catalog.root() / "proc/cpuinfo").value_or("");
    const auto stepping = parse_unsigned(proc_field(cpuinfo, "stepping")).value_or(0);
    for (const auto* each : cores) {
      const auto cpu = catalog.cpu_of(each);
      const auto mapped = mapped_path(path, cpu, stepping);
      // Intel's core types share an identity and a folder; Arm's have their own.
      const bool shared = cpu.id == catalog.cpu_of(cores.front()).id && each != cores.front();
      if (mapped) add_list(*mapped, each, shared, catalog, events);
    }
  }
  return events;
}

}  // namespace catkit
