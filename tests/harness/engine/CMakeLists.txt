# A program with known counts, for the commands to measure and for ThreadSanitizer to watch.
add_executable(engine-workload workload/main.cpp)
target_link_libraries(engine-workload PRIVATE catkit::engine Threads::Threads)

find_package(OpenMP REQUIRED)
add_executable(engine-host host/main.cpp)
target_link_libraries(engine-host PRIVATE catkit::engine OpenMP::OpenMP_CXX)

add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/tasks task-examples)

catkit_test(engine LINK catkit::engine catkit::recording
  RUNS engine-workload engine-host openmp-tasks coroutine-tasks cat-stat cat-events cat-doctor)
