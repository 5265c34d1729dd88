// The hwmon component: the temperatures, fans, voltages and the like of /sys/class/hwmon.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/support/event_overlap.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

struct SensorType {
  std::string_view prefix;
  const char* meaning;
  const char* unit;
  const char* raw_unit;
  double divisor;
  bool in_coretemp = false;  ///< PAPI's component has it
};
/// Other types are left out, since their units are not known.
constexpr SensorType sensor_types[] = {
    {"temp", "Temperature", "C", "mdegC", 1e3, true},
    {"fan", "Fan speed", "RPM", "RPM", 1, true},
    {"in", "Voltage", "V", "mV", 1e3, true},
    {"curr", "Current", "A", "mA", 1e3},
    {"power", "Power", "W", "uW", 1e6},
    {"energy", "Energy", "J", "uJ", 1e6},
    {"humidity", "Humidity", "%", "m%", 1e3},
    {"freq", "Frequency", "Hz", "Hz", 1},
};

struct HwmonChip {
  std::string entry;  ///< hwmonN
  std::string name;
  std::string device;  ///< its place on the buses which, unlike N, is the same after a boot
};

struct HwmonSensor {
  const SensorType* type;
  std::string name;  ///< temp1, or power1_average
  std::string label;
  fs::path file;
  fs::path fault_file;
};

fs::path hwmon_folder() { return system_root() / "sys/class/hwmon"; }

/// Chips that share a name are numbered: coretemp.0, coretemp.1.
std::vector<HwmonChip> hwmon_chips() {
  std::vector<HwmonChip> chips;
  for (const auto& entry : names_in(hwmon_folder())) {
    const auto folder = hwmon_folder() / entry;
    auto name = read_attribute(folder / "name").value_or("");
    if (name.empty()) name = read_attribute(folder / "device/name").value_or("");
    std::error_code no_device;
    chips.push_back(
        {entry, plain_name(name.empty() ? entry : name), fs::canonical(folder / "device", no_device)});
  }
  std::ranges::stable_sort(chips, [](const HwmonChip& a, const HwmonChip& b) {
    return a.name != b.name ? a.name < b.name : ::strverscmp(a.device.c_str(), b.device.c_str()) < 0;
  });
  std::multiset<std::string> all;
  for (const auto& chip : chips) all.insert(chip.name);
  std::multiset<std::string> seen;
  std::set<std::string> taken;
  for (auto& chip : chips) {
    const auto number = seen.count(chip.name);
    seen.insert(chip.name);
    chip.name =
        unique_name(all.count(chip.name) == 1 ? chip.name : fmt::format("{}.{}", chip.name, number), taken);
  }
  return chips;
}

std::vector<HwmonSensor> sensors_in(const fs::path& folder) {
  std::vector<HwmonSensor> sensors;
  for (const auto& file : names_in(folder)) {
    const auto digits = file.find_first_of("0123456789");
    const auto end = file.find_first_not_of("0123456789", digits);
    const auto* type =
        std::ranges::find(sensor_types, std::string_view(file).substr(0, digits), &SensorType::prefix);
    if (type == std::end(sensor_types) || end == std::string::npos) continue;
    const auto stem = file.substr(0, end);
    const bool average = type->prefix == "power" && file == stem + "_average";
    if (file != stem + "_input" && !average) continue;
    const auto fault = folder / (stem + "_fault");
    sensors.push_back({type, average ? file : stem, read_attribute(folder / (stem + "_label")).value_or(""),
                       folder / file, is_present(fault) ? fault : fs::path()});
  }
  return sensors;
}

/// Old drivers keep their files under device/.
std::vector<HwmonSensor> sensors_of(const HwmonChip& chip) {
  auto sensors = sensors_in(hwmon_folder() / chip.entry);
  return sensors.empty() ? sensors_in(hwmon_folder() / chip.entry / "device") : sensors;
}

FileEvent hwmon_event(const HwmonChip& chip, const HwmonSensor& sensor) {
  const auto& type = *sensor.type;
  const auto label = sensor.label.empty() ? "" : fmt::format(" \"{}\"", printable(sensor.label));
  return {.info = {.name = chip.name + ":" + sensor.name,
                   .description =
                       fmt::format("{}{} of {} ({})", type.meaning, label, chip.name, printable(chip.entry)),
                   .unit = type.unit,
                   .kind = type.prefix == "energy" ? EventKind::counter : EventKind::gauge},
          .file = sensor.file,
          .divisor = type.divisor,
          .raw_unit = type.raw_unit,
          .fault_file = sensor.fault_file,
          .if_denied = "run as root, or have root make that file readable"};
}

class HwmonComponent final : public FileComponent, public Overlapping {
 public:
  HwmonComponent()
      : FileComponent(
            "hwmon",
            "/sys/class/hwmon has no sensor; virtual machines seldom have any, and a real one may need "
            "`modprobe coretemp` or `modprobe k10temp`") {}

  EventOverlap overlap_of(std::string_view name) override {
    constexpr std::string_view average = "_average";
    if (!name.ends_with(average)) return {};
    return {{std::string(name.substr(0, name.size() - average.size()))}};
  }

 private:
  std::vector<FileEvent> scan() override {
    std::vector<FileEvent> events;
    for (const auto& chip : hwmon_chips()) {
      const auto sensors = sensors_of(chip);
      for (const auto& sensor : sensors) {
        const auto event = hwmon_event(chip, sensor);
        events.push_back(event);
        const auto same_label = [&](const HwmonSensor& other) {
          return equal_ignoring_case(plain_name(other.label), plain_name(sensor.label));
        };
        if (sensor.label.empty() || std::ranges::count_if(sensors, same_label) > 1) continue;
        events.push_back(second_name(event, chip.name + ":" + plain_name(sensor.label)));
        events.push_back(second_name(event, chip.name + ":" + sensor.label));
      }
    }
    return events;
  }
};

std::vector<FileEvent> coretemp_events() {
  std::vector<FileEvent> events;
  for (const auto& chip : hwmon_chips()) {
    for (const auto& sensor : sensors_of(chip)) {
      if (!sensor.type->in_coretemp) continue;
      auto info = unscaled(hwmon_event(chip, sensor)).info;
      info.formula = fmt::format("hwmon:::{}:raw", info.name);
      info.name = fmt::format("{}:{}_input", plain_name(chip.entry), sensor.name);
      events.push_back({std::move(info)});
    }
  }
  return events;
}

}  // namespace

Component& hwmon_component() { return lasting<HwmonComponent>(); }

Component& coretemp_component() {
  static auto* const component = new PapiNames("coretemp", hwmon_component(), coretemp_events);
  return *component;
}

}  // namespace catkit
