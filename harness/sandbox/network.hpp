// Keeps other programs' traffic out of what kernels count on loopback.
#pragma once

namespace catkit {

/// Moves this process, once, to a network namespace that has only loopback. Throws Unavailable.
void enter_private_network();

}  // namespace catkit
