# A program with known counts, for the commands to measure and for ThreadSanitizer to watch.
add_executable(engine-workload workload/main.cpp)
target_link_libraries(engine-workload PRIVATE catkit::engine Threads::Threads)
set_target_properties(engine-workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/tasks task-examples)
set_target_properties(openmp-tasks coroutine-tasks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

catkit_test(engine LINK catkit::engine RUNS engine-workload openmp-tasks coroutine-tasks cat-stat cat-events cat-doctor)
