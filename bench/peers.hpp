// What the engine is compared with: the bare system calls, and a PAPI library given by its path.
#pragma once

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <array>
#include <string>
#include <vector>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"

namespace catkit::bench {

struct EventChoice {
  std::string name;
  std::string papi_name;
  std::uint32_t type;
  std::uint64_t config;
};

class BareGroup {
 public:
  explicit BareGroup(const std::vector<EventChoice>& events) {
    for (const auto& event : events) {
      perf_event_attr attr{.type = event.type, .size = sizeof attr, .config = event.config};
      attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
      attr.disabled = members_.empty();
      attr.exclude_kernel = attr.exclude_hv = 1;
      members_.emplace_back(::syscall(SYS_perf_event_open, &attr, 0, -1, leader_, 0));
      if (!members_.back()) throw Unavailable("cannot open " + event.name);
      leader_ = members_.front().get();
    }
  }

  void enable() const { ::syscall(SYS_ioctl, leader_, PERF_EVENT_IOC_ENABLE, 0); }
  void disable() const { ::syscall(SYS_ioctl, leader_, PERF_EVENT_IOC_DISABLE, 0); }
  void read() { ::syscall(SYS_read, leader_, words_.data(), sizeof words_); }

 private:
  std::vector<Descriptor> members_;
  int leader_ = -1;
  std::array<std::uint64_t, 16> words_{};
};

class Papi {
 public:
  explicit Papi(const std::string& path) : library_(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) throw InputError(::dlerror());
  }

  void initialise() const {
    // The library accepts only its own major and minor version.
    for (int version = 0x0700; version < 0x0a00; ++version) {
      if ((version & 0xff) < 8 && function<int(int)>("PAPI_library_init")(version << 16) > 0) return;
    }
    throw Unavailable("PAPI_library_init failed");
  }

  [[nodiscard]] int event_set(const std::vector<EventChoice>& events) const {
    int set = -1;
    function<int(int*)>("PAPI_create_eventset")(&set);
    for (const auto& event : events) {
      if (function<int(int, const char*)>("PAPI_add_named_event")(set, event.papi_name.c_str()) != 0)
        throw Unavailable("this PAPI does not count " + event.papi_name + " here");
    }
    return set;
  }

  template <typename Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(::dlsym(library_, name));
  }

 private:
  void* library_;
};

}  // namespace catkit::bench
