# Any build compiles the targets, so that they keep up with the code. Only scripts/fuzz links and runs them.
add_library(fuzz-targets OBJECT targets.cpp)
target_link_libraries(fuzz-targets PUBLIC catkit::kernel catkit::engine)

if(CATKIT_SANITIZE MATCHES fuzzer)
  add_executable(fuzz ${PROJECT_SOURCE_DIR}/harness/sources/counters/event_list.cpp)
  target_link_libraries(fuzz PRIVATE fuzz-targets fmt::fmt)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
