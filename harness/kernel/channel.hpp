// The descriptors through which a kernel moves bytes: a socket or a temporary file.
#pragma once

#include "catkit/base/descriptor.hpp"
#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

/// What is written to one end can be read from the other. Both are empty for Channel::none.
struct ChannelEnds {
  Descriptor writing;
  Descriptor reading;
};

/// Opens it and tries it once. Throws Unavailable.
ChannelEnds open_channel(Channel channel);

}  // namespace catkit
