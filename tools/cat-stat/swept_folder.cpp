#include "catkit/tools/cat-stat/swept_folder.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace catkit {
namespace {

[[noreturn]] void sweep_after(const Descriptor& link, const std::filesystem::path& folder) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::prctl(PR_SET_NAME, "catkit-sweeper");
  ::dup2(link.get(), STDIN_FILENO);
  ::closefrom(STDIN_FILENO + 1);
  char nothing = 0;
  TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &nothing, 1));
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  ::_exit(0);
}

}  // namespace

SweptFolder::SweptFolder() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor sweepers_end(ends[0]);
  link_ = Descriptor(ends[1]);
  sweeper_ = ::fork();
  if (sweeper_ == 0) sweep_after(sweepers_end, path());
  if (sweeper_ > 0) ::setpgid(sweeper_, sweeper_);  // out of reach of a kill of the whole job
}

SweptFolder::~SweptFolder() {
  link_ = {};
  if (sweeper_ > 0) ::waitpid(sweeper_, nullptr, 0);
}

}  // namespace catkit
