# A program with known counts, for the commands to measure and for ThreadSanitizer to watch.
add_executable(engine-workload workload/main.cpp)
target_link_libraries(engine-workload PRIVATE catkit::engine Threads::Threads)

add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/tasks task-examples)

catkit_test(engine LINK catkit::engine RUNS engine-workload openmp-tasks coroutine-tasks cat-stat cat-events cat-doctor)
