// What the engine's tests share: an unprivileged thread, matchers for values, and sysfs trees.
#pragma once

#include <linux/capability.h>
#include <sys/syscall.h>

#include <array>
#include <fstream>

#include "catkit/engine.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

using testing::HasSubstr;

/// Runs with no capabilities, as an ordinary user does.
class Unprivileged : public testing::Test {
 protected:
  void SetUp() override {
    ::syscall(SYS_capget, &header_, before_.data());
    auto none = before_;
    for (auto& word : none) word.effective = 0;
    ASSERT_EQ(::syscall(SYS_capset, &header_, none.data()), 0);
  }
  void TearDown() override { ::syscall(SYS_capset, &header_, before_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> before_{};
};

/// The first two values of a set of page faults and watched stores, copied with no allocation.
struct Seen {
  std::int64_t faults = -1;
  std::int64_t stores = -1;

  Seen() = default;
  Seen(std::span<const Value> values) : faults(exact(values[0])), stores(exact(values[1])) {}
  static std::int64_t exact(const Value& value) {
    return value.status() == Status::counted ? value.integer().value_or(-1) : -1;
  }
  friend std::ostream& operator<<(std::ostream& out, const Seen& seen) {
    return out << seen.faults << " faults, " << seen.stores << " stores";
  }
};

MATCHER_P(Touches, count, "") {
  return arg.stores == count && arg.faults >= count && arg.faults <= count + stray_faults;
}

inline std::string workload() { return build_path("test-bin/engine-workload"); }

/// The count of each event in cat-stat's JSON, by name.
inline Json count_of(const Json& document, const std::string& event) {
  for (const auto& count : document.at("counts")) {
    if (count.at("event") == event) return count;
  }
  throw std::runtime_error("no count of " + event + " in " + document.dump());
}

/// A machine's sys/ and proc/, laid out as Documentation/ABI/testing/sysfs-bus-event_source-* describes.
class FakeMachine {
 public:
  using Files = std::vector<std::pair<std::string, std::string>>;

  void pmu(const std::string& name, int type, const Files& files) const {
    const auto folder = "sys/bus/event_source/devices/" + name + "/";
    put(folder + "type", std::to_string(type));
    for (const auto& [file, text] : files) put(folder + file, text);
  }
  /// With the format fields of Intel's cores.
  void intel_core(const std::string& name, int type, const Files& files = {}) const {
    pmu(name, type,
        {{"format/event", "config:0-7"},
         {"format/umask", "config:8-15"},
         {"format/edge", "config:18"},
         {"format/any", "config:21"},
         {"format/inv", "config:23"},
         {"format/cmask", "config:24-31"},
         {"format/offcore_rsp", "config1:0-63"},
         {"format/ldlat", "config1:0-15"},
         {"format/frontend", "config1:0-23"},
         {"events/instructions", "event=0xc0"}});
    pmu(name, type, files);
  }
  void x86(const std::string& vendor, int family, int model, int stepping = 0) const {
    put("proc/cpuinfo", "processor : 0\nvendor_id : " + vendor + "\ncpu family : " + std::to_string(family) +
                            "\nmodel : " + std::to_string(model) +
                            "\nstepping : " + std::to_string(stepping));
  }
  void alder_lake() const {
    x86("GenuineIntel", 6, 0x97);
    intel_core("cpu_core", 4,
               {{"cpus", "0-15"},
                {"events/slots", "event=0x00,umask=0x4"},
                {"events/topdown-retiring", "event=0x00,umask=0x80"},
                {"events/topdown-bad-spec", "event=0x00,umask=0x81"},
                {"events/topdown-fe-bound", "event=0x00,umask=0x82"},
                {"events/topdown-be-bound", "event=0x00,umask=0x83"},
                {"events/topdown-mem-bound", "event=0x00,umask=0x87"}});
    intel_core("cpu_atom", 10, {{"cpus", "16-23"}});
    put("sys/devices/system/cpu/online", "0-23");
  }

  std::filesystem::path put(const std::string& path, const std::string& text) const {
    auto file = root() / path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << "\n";
    return file;
  }
  [[nodiscard]] const std::filesystem::path& root() const { return folder_.path(); }
  [[nodiscard]] std::string setting() const { return "CATKIT_SYSROOT=" + root().string(); }

 private:
  ScratchFolder folder_;
};

}  // namespace catkit::test
