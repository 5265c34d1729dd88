#include "catkit/harness/recording/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"

namespace catkit {

// The conversions are found by argument-dependent lookup, so they cannot be in an unnamed namespace.
using StoredJson = nlohmann::json;

namespace {

constexpr int recording_format = 1;

template <typename Enum, std::size_t size>
Enum stored_enum(const StoredJson& json, const std::array<std::string_view, size>& names) {
  const auto name = std::ranges::find(names, json.get<std::string>());
  if (name == names.end()) throw InputError(fmt::format("unknown status {}", json.dump()));
  return static_cast<Enum>(name - names.begin());
}

/// Each type lists its fields once, and these two walk the list.
struct FieldWriter {
  StoredJson& json;
  template <typename T>
  void operator()(const char* key, const T& value) const {
    json[key] = value;
  }
  void operator()(const char* key, const std::optional<double>& value) const {
    json[key] = value ? StoredJson(*value) : StoredJson();
  }
  template <typename T>
  void operator()(const char* key, const std::optional<T>& value) const {
    if (value) json[key] = *value;
  }
};

struct FieldReader {
  const StoredJson& json;
  template <typename T>
  void operator()(const char* key, T& value) const {
    json.at(key).get_to(value);
  }
  void operator()(const char* key, std::optional<double>& value) const {
    if (!json.at(key).is_null()) value = json.at(key).get<double>();
  }
  /// A key that not every recording has.
  template <typename T>
  void operator()(const char* key, std::optional<T>& value) const {
    if (json.contains(key)) value = json[key].template get<T>();
  }
};

}  // namespace

#define CATKIT_FIELD(name) visit(#name, value.name);
#define CATKIT_STORED(Type, ...)                                         \
  static void to_json(StoredJson& json, const Type& value) {             \
    const FieldWriter visit{json};                                       \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CATKIT_FIELD, __VA_ARGS__)) \
  }                                                                      \
  static void from_json(const StoredJson& json, Type& value) {           \
    const FieldReader visit{json};                                       \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CATKIT_FIELD, __VA_ARGS__)) \
  }

static void to_json(StoredJson& json, Status status) { json = name_of(status); }
static void from_json(const StoredJson& json, Status& status) {
  status = stored_enum<Status>(json, status_names);
}
static void to_json(StoredJson& json, KernelStatus status) { json = name_of(status); }
static void from_json(const StoredJson& json, KernelStatus& status) {
  status = stored_enum<KernelStatus>(json, kernel_status_names);
}

CATKIT_STORED(Term, name, weight)
CATKIT_STORED(Tolerance, relative, floor)
CATKIT_STORED(Quantity, name, preset, description, tolerance, edges, generic)
CATKIT_STORED(Reading, value, spread, status)
CATKIT_STORED(RecordedEvent, name, encoding, generic)
CATKIT_STORED(DroppedEvent, name, status)
CATKIT_STORED(RecordedKernel, name, family, parameters, edges, held_out, status, confirmed, reason, expect,
              resolution, nanoseconds, readings)
CATKIT_STORED(Recount, quantity, terms, together, error, agrees)
CATKIT_STORED(TimedCache, level, bytes, latency_ns)
CATKIT_STORED(Characteristic, title, row, column, value)
CATKIT_STORED(CoreGroup, name, cores, max_mhz, cpus)
CATKIT_STORED(CacheGroup, level, holds, bytes, line_bytes, ways, cores, count, cpus)
CATKIT_STORED(NumaNode, id, bytes, cpus)
CATKIT_STORED(GpuDevice, vendor, name, pci_id, pci_address, numa_nodes)
CATKIT_STORED(Topology, sockets, cores, core_types, caches, numa_nodes, gpus)
CATKIT_STORED(Machine, cpu_id, cpu_name, arch, core_type, hypervisor, host, conditions, facts, topology)
CATKIT_STORED(Recording, source, pmu, suite, started, interrupted, machine, versions, caveats, quantities,
              untested, events, dropped, groups, kernels, recounts, caches, characteristics)

#undef CATKIT_STORED
#undef CATKIT_FIELD

// One line per kernel or event keeps the file small and its diffs readable.
static std::string compact(const StoredJson& json) {
  return json.dump(-1, ' ', false, StoredJson::error_handler_t::replace);
}

Recording read_recording(const std::filesystem::path& path) {
  const auto text = read_file(path, 1024 * mebibyte);
  try {
    const auto json = StoredJson::parse(text, [](int depth, auto, auto&) {
      if (depth > 16) throw InputError("not a catkit recording: it nests too deeply");
      return true;
    });
    if (!json.contains("catkit_recording")) throw InputError("not a catkit recording");
    if (json["catkit_recording"] != recording_format) {
      throw InputError(fmt::format("this catkit reads recordings of format {} only", recording_format));
    }
    auto recording = json.get<Recording>();
    for (const auto& kernel : recording.kernels) {
      if (!kernel.readings.empty() && kernel.readings.size() != recording.events.size()) {
        throw InputError(fmt::format("kernel \"{}\" has {} readings for {} events", kernel.name,
                                     kernel.readings.size(), recording.events.size()));
      }
    }
    return recording;
  } catch (const StoredJson::parse_error& error) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, error.byte), '\n');
    throw InputError({path, static_cast<int>(line)}, error.what());
  } catch (const StoredJson::exception& error) {
    throw InputError({path}, fmt::format("damaged recording: {}", error.what()));
  } catch (const InputError& error) {
    throw InputError({path}, error.what());
  }
}

std::string json_text(const Topology& topology) { return compact(topology); }

std::string json_text(const Recording& recording) {
  const StoredJson json = recording;
  auto text = fmt::format("{{\n\"catkit_recording\": {}", recording_format);
  for (const auto& [key, value] : json.items()) {
    text += fmt::format(",\n\"{}\": ", key);
    if (!value.is_array() || value.empty()) {
      text += compact(value);
      continue;
    }
    for (const auto& item : value) text += (&item == &value.front() ? "[\n  " : ",\n  ") + compact(item);
    text += "\n]";
  }
  return text + "\n}\n";
}

}  // namespace catkit
