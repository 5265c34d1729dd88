#include "catkit/tests/validate/compare/browser.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "catkit/base/error.hpp"

namespace catkit::test {

Browser::Browser() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw Error("no socket pair");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const timeval patience{.tv_sec = 180};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  // With no name resolving, the browser's own calls home go nowhere.
  std::vector<std::string> words{"chromium",
                                 "--headless",
                                 "--remote-debugging-pipe",
                                 "--disable-gpu",
                                 "--disable-quic",
                                 "--no-first-run",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-sync",
                                 "--disable-dev-shm-usage",
                                 "--host-resolver-rules=MAP * ~NOTFOUND",
                                 "--log-level=3",
                                 "--user-data-dir=" + profile_.path().string()};
  if (::geteuid() == 0) words.emplace_back("--no-sandbox");  // it will not start as root otherwise
  std::vector<char*> arguments;
  std::ranges::transform(words, std::back_inserter(arguments), [](std::string& word) { return word.data(); });
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int pipe : {3, 4}) ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), pipe);
  const int error = ::posix_spawnp(&pid_, "chromium", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Unavailable("cannot start chromium");
}

Browser::~Browser() {
  socket_ = Descriptor();  // it quits when its pipe closes
  ::waitpid(pid_, nullptr, 0);
}

void Browser::open(const std::filesystem::path& page) {
  const auto target = call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
  session_ = call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
  for (const std::string domain : {"Page", "Runtime", "Log", "Network"}) call(domain + ".enable");
  call("Page.setLifecycleEventsEnabled", {{"enabled", true}});
  const auto loader = call("Page.navigate", {{"url", "file://" + page.string()}})["loaderId"];
  const auto loaded = [&](const Json& event) {
    return event["loaderId"] == loader && event["name"] == "load";
  };
  while (std::ranges::none_of(events("Page.lifecycleEvent"), loaded)) events_.push_back(receive());
}

Json Browser::call(const std::string& method, const Json& parameters) {
  Json command{{"id", ++calls_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) command["sessionId"] = session_;
  const auto bytes = command.dump() + '\0';
  if (::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) throw Error("chromium has gone");
  for (;;) {
    auto message = receive();
    if (message.contains("error")) throw Error(method + ": " + message.dump());
    if (message.value("id", 0) == calls_) return message["result"];
    events_.push_back(std::move(message));
  }
}

Json Browser::evaluate(const std::string& expression) {
  auto result = call("Runtime.evaluate", {{"expression", expression}, {"returnByValue", true}});
  if (result.contains("exceptionDetails")) throw Error(expression + ": " + result.dump());
  return result["result"]["value"];
}

std::vector<Json> Browser::events(const std::string& method) const {
  std::vector<Json> found;
  for (const auto& event : events_) {
    if (event.value("method", "") == method) found.push_back(event["params"]);
  }
  return found;
}

Json Browser::receive() {
  while (unread_.find('\0') == std::string::npos) {
    std::array<char, 4096> bytes{};
    const auto count = ::read(socket_.get(), bytes.data(), bytes.size());
    if (count <= 0) {
      ::kill(pid_, SIGKILL);
      throw Error("chromium gave no answer");
    }
    unread_.append(bytes.data(), count);
  }
  const auto end = unread_.find('\0');
  auto message = Json::parse(unread_.substr(0, end));
  unread_.erase(0, end + 1);
  return message;
}

}  // namespace catkit::test
