# The simulator is preloaded into any program, so it links nothing of catkit and is never sanitized.
add_compile_options(-O2 -fno-sanitize=all -fvisibility=hidden)
add_link_options(-fno-sanitize=all)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/test-bin>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/test-bin/simulator>)

add_library(simulated-model OBJECT)
catkit_add_folders(simulated-model model)
target_include_directories(simulated-model PUBLIC ${PROJECT_BINARY_DIR}/include)
target_link_libraries(simulated-model PUBLIC tomlplusplus::tomlplusplus)

add_library(simulated-pmu MODULE)
catkit_add_folders(simulated-pmu core linux)
target_link_libraries(simulated-pmu PRIVATE simulated-model system::Zydis ${CMAKE_DL_LIBS})

add_executable(on-pmu launcher/main.cpp)
target_link_libraries(on-pmu PRIVATE simulated-model fmt::fmt)
target_compile_definitions(on-pmu PRIVATE
  CATKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CATKIT_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(on-pmu simulated-pmu)
