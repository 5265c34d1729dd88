#include "catkit/harness/papi/codes.hpp"

#include <fmt/core.h>

#include <map>

#include "catkit/base/file.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/harness/engine/trial.hpp"
#include "catkit/harness/formats/papi_csv.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/library.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit::papi {
namespace {

/// Under the CatalogLock. A code holds for the life of the process.
struct Codes {
  std::vector<std::string> natives;
  std::map<std::string, int> by_name;  ///< of natives
  std::vector<std::string> users;
  std::map<std::string, int> users_by_name;  ///< in upper case
  std::map<int, bool> available;
};

Codes& codes() { return lasting<Codes>(); }

/// Parsing the list of presets takes longer than opening a native event.
bool may_be_standard(std::string_view name) { return equal_ignoring_case(name.substr(0, 5), "PAPI_"); }

Event describe_or_refuse(std::string_view name) {
  try {
    return describe_event(name);
  } catch (const InputError& error) {
    throw UnknownEvent(error.what());
  }
}

}  // namespace

int native_code(const std::string& name) {
  const CatalogLock lock;
  auto& all = codes();
  const auto [entry, added] =
      all.by_name.emplace(name, PAPI_NATIVE_MASK | static_cast<int>(all.natives.size()));
  if (added) all.natives.push_back(name);
  return entry->second;
}

int code_of(std::string_view name) {
  const CatalogLock lock;
  name = trim(name);
  if (const auto prefix = name.find(":::");
      prefix != std::string_view::npos && is_perf(name.substr(0, prefix)))
    name.remove_prefix(prefix + 3);
  if (may_be_standard(name)) {
    const auto& presets = standard_presets().names;
    if (const auto found = std::ranges::find(presets, upper(name)); found != presets.end())
      return PAPI_PRESET_MASK | static_cast<int>(found - presets.begin());
  }
  const auto& all = codes();
  if (const auto user = all.users_by_name.find(upper(name)); user != all.users_by_name.end())
    return user->second;
  if (const auto known = all.by_name.find(std::string(name)); known != all.by_name.end())
    return known->second;
  const auto event = describe_or_refuse(name);
  return native_code(event.component != nullptr ? event.name : std::string(name));
}

std::string name_of_code(int code) {
  const CatalogLock lock;
  require((code & PAPI_UE_MASK) != 0, PAPI_ENOEVNT, "that number is no event's code");
  const auto& names = IS_PRESET(code)   ? standard_presets().names
                      : IS_NATIVE(code) ? codes().natives
                                        : codes().users;
  const std::size_t index = code & PAPI_UE_AND_MASK;
  require(index < names.size(), IS_PRESET(code) ? PAPI_ENOTPRESET : PAPI_ENOEVNT, "no event has that code");
  return names[index];
}

Event event_of(int code) {
  auto event = describe_or_refuse(name_of_code(code));
  require(!is_disabled(component_of(event)), PAPI_ECMP_DISABLED,
          "the program disabled the event's component");
  return event;
}

bool is_available(int preset) {
  const CatalogLock lock;
  if (is_disabled(0)) return false;
  auto& available = codes().available;
  if (!available.contains(preset)) {
    const auto name = name_of_code(preset);
    const auto status = resolve_preset(name).empty() ? Status::unsupported : try_events({name}).status;
    // Counters that are busy now may be free later.
    available[preset] = status == Status::counted || status == Status::not_scheduled;
  }
  return available[preset];
}

void load_table(const std::filesystem::path& path) {
  const CatalogLock lock;
  auto parsed = equal_ignoring_case(path.extension().string(), ".toml")
                    ? ParsedTable{read_table(path)}
                    : parse_papi_csv(read_file(path, 16 * mebibyte), path);
  // One faulty line for another CPU must not make all of PAPI's own table useless.
  for (const auto& line : parsed.unread)
    warn(fmt::format("{}: left out: {}", line.where.text(), line.message));
  auto& all = codes();
  std::vector<std::string> own;
  for (const auto& block : parsed.table.pmus) {
    for (const auto& preset : block.presets) {
      if (block.component.empty() && !is_standard_preset(preset.name)) own.push_back(preset.name);
    }
  }
  use_preset_table(std::move(parsed.table));
  all.available.clear();
  for (const auto& name : own) {
    try {
      if (all.users_by_name.contains(upper(name)) || resolve_preset(name).empty()) continue;
    } catch (const Refused&) {
      continue;  // the name is also a GPU's preset, and there is no GPU that it serves
    }
    all.users_by_name[upper(name)] = PAPI_UE_MASK | static_cast<int>(all.users.size());
    all.users.push_back(name);
  }
}

const std::vector<std::string>& user_events() { return codes().users; }

}  // namespace catkit::papi
