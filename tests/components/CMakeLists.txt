catkit_test(components LINK catkit::engine catkit::papi Threads::Threads RUNS cat-stat cat-events)

target_sources(components-tests PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples/component/memory.cpp)
add_executable(traffic-benchmark traffic_benchmark/main.cpp)
target_link_libraries(traffic-benchmark PRIVATE catkit::benchmark)
add_dependencies(components-tests traffic-benchmark)

add_executable(sde-workload sde_workload/main.cpp)
target_link_libraries(sde-workload PRIVATE catkit::benchmark catkit::engine catkit::papi)
add_dependencies(components-tests sde-workload)
