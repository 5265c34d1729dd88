#include "catkit/tests/pmu/simulator/model/machine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace catkit::simulator {
namespace {

/// A descriptor's position in the file, less this, is its slot.
constexpr off_t slot_position = off_t{0x5107} << 24;

/// For one use. A descriptor that the simulator kept could be closed or replaced by the program.
class StateFile {
 public:
  StateFile() = default;
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;
  ~StateFile() { ::close(descriptor); }

  const int descriptor = ::open(state_file, O_RDWR | O_CLOEXEC);
};

}  // namespace

Machine& machine() {
  static auto* const shared = [] {
    void* mapped =
        ::mmap(nullptr, sizeof(Machine), PROT_READ | PROT_WRITE, MAP_SHARED, StateFile().descriptor, 0);
    if (mapped != MAP_FAILED) return static_cast<Machine*>(mapped);
    std::perror("the simulated PMU has no state; start it with scripts/on-pmu");
    std::_Exit(125);
  }();
  return *shared;
}

const Model& model() {
  static const auto* const read = new Model(read_model(machine().settings.model.data()));
  return *read;
}

MachineLock::MachineLock() {
  if (::pthread_mutex_lock(&machine().mutex) == EOWNERDEAD) ::pthread_mutex_consistent(&machine().mutex);
}

MachineLock::~MachineLock() { ::pthread_mutex_unlock(&machine().mutex); }

int trapped_descriptor(int descriptor, bool close_on_exec) {
  const int moved = ::fcntl(descriptor, close_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, first_descriptor);
  return moved < 0 ? -EMFILE : moved;
}

int open_slot(int& slot, bool close_on_exec) {
  const StateFile file;
  if (file.descriptor < 0) return -errno;
  // Slots are taken in turn, so one that was just closed stays as it is for a while.
  for (int tried = 0; tried < Machine::most_events; ++tried) {
    slot = machine().slots_used++ % Machine::most_events;
    flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
    if (::fcntl(file.descriptor, F_OFD_SETLK, &lock) != 0) continue;
    ::lseek(file.descriptor, slot_position + slot, SEEK_SET);
    return trapped_descriptor(file.descriptor, close_on_exec);
  }
  return -ENFILE;
}

int slot_of(int descriptor) {
  const auto slot = ::lseek(descriptor, 0, SEEK_CUR) - slot_position;
  return slot >= 0 && slot < Machine::most_events ? static_cast<int>(slot) : -1;
}

bool any_open(int first, int end) {
  flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};
  ::fcntl(StateFile().descriptor, F_OFD_GETLK, &lock);
  return lock.l_type != F_UNLCK;
}

void log_line(const char* format, ...) {
  const char* path = machine().settings.log.data();
  if (*path == '\0') return;
  const int file = ::open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  std::va_list arguments;
  va_start(arguments, format);
  ::vdprintf(file, format, arguments);
  va_end(arguments);
  ::close(file);
}

}  // namespace catkit::simulator
