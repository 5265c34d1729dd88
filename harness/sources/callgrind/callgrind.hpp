// The source "simulated": callgrind's models of two cache levels and a branch predictor.
#pragma once

#include <string>

namespace catkit {

/// Why callgrind cannot run here; empty if it can.
std::string why_no_callgrind();

}  // namespace catkit
