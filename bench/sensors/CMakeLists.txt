add_executable(sensors-bench main.cpp)
target_link_libraries(sensors-bench PRIVATE catkit::engine fmt::fmt)
set_target_properties(sensors-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench-bin)
