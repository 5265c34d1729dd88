// An example of a component: the machine's memory, from /proc/meminfo.
#include "catkit/components/files/file_component.hpp"

namespace catkit {
namespace {

class MemoryComponent final : public FileComponent {
 public:
  MemoryComponent() : FileComponent("memory", "there is no /proc/meminfo") {}

 private:
  std::vector<FileEvent> scan() override {
    const auto file = system_root() / "proc/meminfo";
    if (!is_present(file)) return {};
    const auto level = [&](const char* name, const char* row, const char* description) {
      return FileEvent{.info = {name, description, "bytes", EventKind::gauge},
                       .file = file,
                       .row = row,
                       .multiplier = 1024,
                       .raw_unit = "KiB"};
    };
    return {level("available", "MemAvailable", "Memory that programs could take without swapping"),
            level("dirty", "Dirty", "Memory that waits to be written to storage")};
  }
};

}  // namespace

Component& memory_component() {
  static auto* const component = new MemoryComponent;  // outlives reports at exit
  return *component;
}

}  // namespace catkit
