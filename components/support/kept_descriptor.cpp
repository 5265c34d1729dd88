#include "catkit/components/support/kept_descriptor.hpp"

#include <pthread.h>
#include <sys/stat.h>

#include <mutex>
#include <vector>

#include "catkit/base/lifetime.hpp"

namespace catkit {
namespace {

std::mutex holders_mutex;

/// By number. Under the mutex.
std::vector<KeptDescriptor*>& holders() { return lasting<std::vector<KeptDescriptor*>>(); }

/// The mutex is taken under every other lock, so a fork must take it last: hence the priority.
[[gnu::constructor(101)]] void guard_holders_at_forks() {
  const auto unlock = [] { holders_mutex.unlock(); };
  ::pthread_atfork([] { holders_mutex.lock(); }, unlock, unlock);
}

}  // namespace

KeptDescriptor::Identity KeptDescriptor::device_and_inode(int number) {
  struct stat status {};
  return ::fstat(number, &status) == 0 ? Identity{status.st_dev, status.st_ino} : Identity{};
}

KeptDescriptor::KeptDescriptor(Descriptor file, Identify identify) : identify_(identify) {
  if (!file) return;
  // A program that has closed it gets the lowest numbers for its next files. In a program with threads, Linux
  // takes milliseconds to make room for more than 64. The numbers near the limit stay free for the program.
  constexpr int out_of_the_way = 48;
  if (file.get() < out_of_the_way) {
    Descriptor moved(::fcntl(file.get(), F_DUPFD_CLOEXEC, out_of_the_way));
    if (moved && static_cast<rlim_t>(moved.get()) < descriptor_limit() / 2) file = std::move(moved);
  }
  identity_ = identify(file.get());
  const std::scoped_lock lock(holders_mutex);
  holders().resize(std::max<std::size_t>(holders().size(), file.get() + 1));
  if (auto* earlier = std::exchange(holders()[file.get()], this)) earlier->number_ = -1;
  number_ = first_number_ = file.release();
}

KeptDescriptor& KeptDescriptor::operator=(KeptDescriptor&& other) noexcept {
  close();
  if (other.first_number_ < 0) return *this;
  const std::scoped_lock lock(holders_mutex);
  number_ = other.number_.exchange(-1);
  first_number_ = std::exchange(other.first_number_, -1);
  identify_ = other.identify_;
  identity_ = other.identity_;
  if (holders()[first_number_] == &other) holders()[first_number_] = this;
  return *this;
}

bool KeptDescriptor::verify() {
  if (*this && identify_(get()) != identity_) number_ = -1;
  return get() >= 0;
}

void KeptDescriptor::close() {
  if (first_number_ < 0) return;
  {
    const std::scoped_lock lock(holders_mutex);
    auto& holder = holders()[std::exchange(first_number_, -1)];
    if (holder == this) holder = nullptr;
  }
  if (verify()) ::close(number_.exchange(-1));
}

}  // namespace catkit
