// Counts that follow coroutines. Each of 20 requests takes 100 page faults on this thread, and then 200 on
// another. The 500 that this thread takes between requests belong to no task.
#include <catkit/engine.hpp>
#include <coroutine>
#include <exception>
#include <thread>
#include <vector>

#include "pages.hpp"

/// A coroutine that starts at once and cleans up after itself.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

using Queue = std::vector<std::coroutine_handle<>>;

struct WaitIn : std::suspend_always {
  explicit WaitIn(Queue& chosen) : queue(chosen) {}
  void await_suspend(std::coroutine_handle<> coroutine) { queue.push_back(coroutine); }
  Queue& queue;
};

Detached serve(catkit::TaskType type, Queue& queue) {
  catkit::RunningTask task(type);
  touch_pages(100);
  co_await task.across(WaitIn(queue));
  touch_pages(200);
}

int main() {
  catkit::set_region_events({"page-faults", "task-clock"});
  const catkit::TaskType request("request");
  Queue queue;
  for (int i = 0; i < 20; ++i) {
    serve(request, queue);
    touch_pages(500);
  }
  std::jthread worker([&] {
    for (const auto coroutine : queue) coroutine.resume();
  });
}
