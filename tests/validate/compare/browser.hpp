// Headless Chromium with one page open, driven over its debugging pipe.
#pragma once

#include <sys/types.h>

#include "catkit/base/descriptor.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

class Browser {
 public:
  /// Throws Unavailable if there is no `chromium` on PATH.
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  /// Returns once the page has loaded.
  void open(const std::filesystem::path& page);
  /// A command of the DevTools protocol, and its result.
  Json call(const std::string& method, const Json& parameters = Json::object());
  Json evaluate(const std::string& expression);
  /// The parameters of each event of that name so far.
  [[nodiscard]] std::vector<Json> events(const std::string& method) const;

 private:
  Json receive();

  ScratchFolder profile_;
  Descriptor socket_;
  pid_t pid_ = 0;
  std::string session_;
  std::string unread_;
  int calls_ = 0;
  std::vector<Json> events_;
};

}  // namespace catkit::test
