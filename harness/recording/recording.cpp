#include "catkit/harness/recording/recording.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"

namespace catkit {

// The conversions are found by argument-dependent lookup, so they cannot be in an unnamed namespace.
using StoredJson = nlohmann::json;

/// A value of the file being read. simdjson reads it, since a cluster's recordings come to gigabytes.
struct StoredValue {
  simdjson::dom::element element;
  std::string_view key;  ///< the nearest one, for messages

  template <typename T>
  [[nodiscard]] T as(const char* wanted) const {
    T value{};
    if (element.get(value) != simdjson::SUCCESS) refuse(wanted);
    return value;
  }
  [[noreturn]] void refuse(const char* wanted) const {
    throw InputError(fmt::format("damaged recording: expected {} in \"{}\"", wanted, key));
  }
};

static void load(const StoredValue& stored, bool& value) { value = stored.as<bool>("true or false"); }
static void load(const StoredValue& stored, double& value) { value = stored.as<double>("a number"); }
static void load(const StoredValue& stored, std::string& value) {
  value = stored.as<std::string_view>("text");
}

template <std::signed_integral T>
static void load(const StoredValue& stored, T& value) {
  // Some tools write 2 back as 2.0.
  const auto number = stored.as<double>("a whole number");
  if (number != std::trunc(number)) stored.refuse("a whole number");
  if (std::abs(number) >= std::ldexp(1.0, std::numeric_limits<T>::digits)) stored.refuse("a smaller number");
  value = static_cast<T>(number);
}

template <typename T>
static void load(const StoredValue& stored, std::optional<T>& value) {
  if (!stored.element.is_null()) load(stored, value.emplace());
}

template <typename T>
static void load(const StoredValue& stored, std::vector<T>& values) {
  for (const auto item : stored.as<simdjson::dom::array>("a list"))
    load(StoredValue{item, stored.key}, values.emplace_back());
}

template <typename T>
static void load(const StoredValue& stored, std::map<std::string, T>& values) {
  for (const auto [key, item] : stored.as<simdjson::dom::object>("an object"))
    load(StoredValue{item, key}, values[std::string(key)] = T{});
}

namespace {

constexpr int recording_format = 1;
constexpr int deepest_recording = 16;
constexpr std::size_t most_readings = 100'000'000;

template <typename Enum, std::size_t size>
Enum stored_enum(const StoredValue& stored, const std::array<std::string_view, size>& names) {
  const auto text = stored.as<std::string_view>("text");
  const auto name = std::ranges::find(names, text);
  if (name == names.end()) throw InputError(fmt::format("unknown {} \"{}\"", stored.key, text));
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

/// A key that not every recording has. An optional number is always there, if only as null.
template <typename T>
constexpr bool may_be_absent = false;
template <typename T>
constexpr bool may_be_absent<std::optional<T>> = !std::is_same_v<T, double>;

struct FieldReader {
  simdjson::dom::object object;
  template <typename T>
  void operator()(std::string_view key, T& value) const {
    StoredValue field{.key = key};
    if (object.at_key(key).get(field.element) == simdjson::SUCCESS) return load(field, value);
    if (!may_be_absent<T>) throw InputError(fmt::format("damaged recording: the key \"{}\" is missing", key));
  }
};

/// simdjson gives no place for a fault of syntax, so the slower parser finds it again.
[[noreturn]] void refuse_syntax(const std::filesystem::path& path, std::string_view text,
                                simdjson::error_code fault) {
  if (fault == simdjson::DEPTH_ERROR) throw InputError({path}, "not a catkit recording: it nests too deeply");
  try {
    if (fault != simdjson::MEMALLOC) {
      std::ignore = StoredJson::parse(text, [&](int depth, auto, auto&) {
        if (depth > deepest_recording) refuse_syntax(path, text, simdjson::DEPTH_ERROR);
        return depth == 0;  // only the place is wanted
      });
    }
  } catch (const StoredJson::parse_error& error) {
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte), '\n');
    throw InputError({path, static_cast<int>(line)}, error.what());
  } catch (const StoredJson::exception& error) {
    throw InputError({path}, fmt::format("damaged recording: {}", error.what()));
  }
  throw InputError({path}, simdjson::error_message(fault));
}

/// The numbers in an older recording's fact, such as "4:1.25 32:1.3" or "--I1=32768,8,64".
std::vector<double> numbers_in_fact(const Machine& machine, const std::string& name) {
  auto text = text_at(machine.facts, name);
  std::ranges::replace_if(
      text, [](char c) { return c == ':' || c == '=' || c == ','; }, ' ');
  std::vector<double> numbers;
  for (const auto word : words(text)) {
    if (const auto number = parse_number(word)) numbers.push_back(*number);
  }
  return numbers;
}

/// Older recordings say these things only in words. They are those that lack `disturbed`.
void derive_annotations(Recording& recording) {
  if (recording.disturbed) return;
  recording.disturbed = false;
  for (const auto& caveat : recording.caveats) {
    if (caveat.ends_with("in doubt")) recording.disturbed = true;
    if (caveat.starts_with("the raw sweep ran out of time")) recording.search_finished = false;
  }
  if (const auto n = numbers_in_fact(recording.machine, "callgrind_caches"); n.size() == 9)
    recording.cache_model = {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, {n[6], n[7], n[8]}};
  if (const auto n = numbers_in_fact(recording.machine, "latency_ns_by_kib"); !n.empty()) {
    auto& curve = recording.latency_curve.emplace();
    for (std::size_t i = 0; i + 1 < n.size(); i += 2) curve.push_back({1024 * n[i], n[i + 1]});
  }
  for (auto& kernel : recording.kernels) {
    if (kernel.reason == "not reached: the run was interrupted") kernel.not_reached = true;
  }
  constexpr std::array<std::string_view, 3> titles{"GFLOP/s on one core", "GB/s on one core",
                                                   "Caches, by timing"};
  for (auto& cell : recording.characteristics) {
    const auto* title = std::ranges::find(titles, cell.title);
    if (!cell.role && title != titles.end()) cell.role = static_cast<TableRole>(title - titles.begin());
  }
}

}  // namespace

#define CATKIT_FIELD(name) visit(#name, value.name);
#define CATKIT_STORED(Type, ...)                                            \
  static void to_json(StoredJson& json, const Type& value) {                \
    const FieldWriter visit{json};                                          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CATKIT_FIELD, __VA_ARGS__))    \
  }                                                                         \
  static void load(const StoredValue& stored, Type& value) {                \
    const FieldReader visit{stored.as<simdjson::dom::object>("an object")}; \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CATKIT_FIELD, __VA_ARGS__))    \
  }

#define CATKIT_STORED_ENUM(Type, names)                                                                  \
  static void to_json(StoredJson& json, Type value) { json = (names)[static_cast<std::size_t>(value)]; } \
  static void load(const StoredValue& stored, std::add_lvalue_reference_t<Type> value) {                 \
    value = stored_enum<Type>(stored, names);                                                            \
  }

static void to_json(StoredJson& json, Origin origin) { json = name_of(origin); }
static void load(const StoredValue& stored, Origin& origin) {
  origin = origin_named(stored.as<std::string_view>("text"));
}
CATKIT_STORED_ENUM(Status, status_names)
CATKIT_STORED_ENUM(KernelStatus, kernel_status_names)
CATKIT_STORED_ENUM(TimeCheck, time_check_names)
CATKIT_STORED_ENUM(TableRole, table_role_names)
CATKIT_STORED_ENUM(Weights, weights_names)

CATKIT_STORED(Term, name, weight)
CATKIT_STORED(Tolerance, relative, floor)
CATKIT_STORED(Strays, rate, per)
CATKIT_STORED(Quantity, name, preset, description, tolerance, edges, generic, strays, weights)
CATKIT_STORED(Reading, value, spread, status)
CATKIT_STORED(RecordedEvent, name, encoding, generic)
CATKIT_STORED(DroppedEvent, name, status)
CATKIT_STORED(RecordedKernel, name, family, parameters, edges, held_out, status, confirmed, reason, expect,
              resolution, nanoseconds, readings, digest, not_reached, lacks, leeway, part, time_check)
CATKIT_STORED(Recount, quantity, terms, together, error, agrees)
CATKIT_STORED(ShippedFormula, quantity, terms, caveats)
CATKIT_STORED(TimedCache, level, bytes, latency_ns)
CATKIT_STORED(TimedFootprint, bytes, latency_ns)
CATKIT_STORED(ModelledCache, bytes, ways, line_bytes)
CATKIT_STORED(CacheModel, l1i, l1d, last)
CATKIT_STORED(Characteristic, title, row, column, value, role, digits)
CATKIT_STORED(CoreGroup, name, cores, max_mhz, cpus)
CATKIT_STORED(CacheGroup, level, holds, bytes, line_bytes, ways, cores, count, cpus)
CATKIT_STORED(NumaNode, id, bytes, cpus)
CATKIT_STORED(GpuDevice, vendor, name, pci_id, pci_address, numa_nodes)
CATKIT_STORED(Topology, sockets, cores, core_types, caches, numa_nodes, gpus)
CATKIT_STORED(Machine, cpu_id, cpu_name, arch, core_type, hypervisor, host, conditions, facts, topology)
CATKIT_STORED(Recording, source, pmu, suite, started, interrupted, machine, versions, caveats, quantities,
              untested, lacks, events, dropped, groups, kernels, recounts, caches, characteristics, shipped,
              search_finished, disturbed, latency_curve, cache_model)

#undef CATKIT_STORED
#undef CATKIT_STORED_ENUM
#undef CATKIT_FIELD

// One line per kernel or event keeps the file small and its diffs readable.
static std::string compact(const StoredJson& json) {
  return json.dump(-1, ' ', false, StoredJson::error_handler_t::replace);
}

Recording read_recording(const std::filesystem::path& path) {
  const auto bytes = read_text_file(path, 1024 * mebibyte);
  const auto text = without_bom(bytes);
  simdjson::dom::parser parser;
  StoredValue root{.key = "catkit_recording"};
  auto fault = parser.allocate(text.size(), deepest_recording + 1);
  if (fault == simdjson::SUCCESS) fault = parser.parse(text.data(), text.size()).get(root.element);
  if (fault != simdjson::SUCCESS) refuse_syntax(path, text, fault);
  try {
    double format = 0;
    if (root.element[root.key].error() != simdjson::SUCCESS) throw InputError("not a catkit recording");
    if (root.element[root.key].get(format) != simdjson::SUCCESS || format != recording_format) {
      throw InputError(fmt::format("this catkit reads recordings of format {} only", recording_format));
    }
    Recording recording;
    load(root, recording);
    // A silent event takes one line of the file, and a zero for each kernel in a fit.
    if (recording.kernels.size() * (recording.events.size() + recording.dropped.size()) > most_readings)
      throw InputError(
          fmt::format("its kernels times its events are more than the limit of {}", most_readings));
    for (const auto& kernel : recording.kernels) {
      if (!kernel.readings.empty() && kernel.readings.size() != recording.events.size()) {
        throw InputError(fmt::format("kernel \"{}\" has {} readings for {} events", kernel.name,
                                     kernel.readings.size(), recording.events.size()));
      }
    }
    derive_annotations(recording);
    return recording;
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
