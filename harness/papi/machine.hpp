// What PAPI tells a program about the machine and about itself.
#pragma once

#include "catkit/harness/papi/include/papi.h"

namespace catkit::papi {

const PAPI_hw_info_t& hardware_info();
/// The same less the topology and the caches, which need hwloc.
const PAPI_hw_info_t& processor_info();
const PAPI_exe_info_t& executable_info();
/// Read afresh at each call, which ends the last call's list.
const PAPI_shlib_info_t& library_info();

}  // namespace catkit::papi
