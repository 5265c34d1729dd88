// Turns an event's overflows into calls of a function on the counted thread.
#pragma once

#include <cstddef>
#include <cstdint>

#include "catkit/base/lifetime.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/support/kept_descriptor.hpp"

namespace catkit {

/// The real-time signal that catkit takes once an overflow is asked for.
int overflow_signal();

class OverflowRoute : Immovable {
 public:
  /// Sends the overflows of the event open at `descriptor`, which outlives it, to the calling thread.
  OverflowRoute(KeptDescriptor& descriptor, std::uint64_t threshold, OverflowCallback callback);
  /// Waits for a call in progress on another thread.
  ~OverflowRoute();

  /// Puts the next overflow a whole threshold away.
  void rewind() const;
  /// For the signal's handler.
  void deliver(int descriptor, const Overflow& overflow) const {
    if (descriptor == descriptor_.get()) callback_(overflow);
  }
  /// For a forked child.
  void close_descriptor() const { descriptor_.close(); }

 private:
  KeptDescriptor& descriptor_;
  std::uint64_t threshold_;
  OverflowCallback callback_;
  std::size_t slot_ = 0;
  std::uint32_t generation_;
};

}  // namespace catkit
