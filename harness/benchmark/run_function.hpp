// Puts a function in the place of one benchmark's virtual Run. Google Benchmark calls nothing else between
// the end of a benchmark's code and the moment at which it takes the counters.
#pragma once

namespace catkit::hooks {

using RunFunction = void (*)(void* benchmark, void* state);

/// Gives the object a copy of its table of virtual functions. Make one call at a time.
void replace_run(void* benchmark, RunFunction replacement);
/// What replace_run() took out.
RunFunction replaced_run(void* benchmark);

}  // namespace catkit::hooks
