// All of catkit's counter engine. Programs include it as <catkit/engine.hpp>.
#pragma once

#include "catkit/components/energy/power_limit.hpp"
#include "catkit/components/sde/library.hpp"
#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/engine/histogram.hpp"
#include "catkit/harness/engine/names.hpp"
#include "catkit/harness/engine/regions.hpp"
#include "catkit/harness/engine/tasks.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/engine/trial.hpp"
