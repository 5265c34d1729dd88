# A user's project, built against an installed catkit.
cmake_minimum_required(VERSION 3.25)
project(loops CXX)
set(CMAKE_CXX_STANDARD 14)

find_package(catkit REQUIRED)
find_package(benchmark REQUIRED)

add_library(loops OBJECT loops.cpp)
target_link_libraries(loops PUBLIC benchmark::benchmark)

add_executable(plain)
target_link_libraries(plain PRIVATE loops)

add_executable(linked scoped.cpp)
target_link_libraries(linked PRIVATE loops catkit::benchmark)

add_executable(optimised loops.cpp scoped.cpp)
target_link_libraries(optimised PRIVATE catkit::benchmark benchmark::benchmark)
target_compile_options(optimised PRIVATE -O2)
set_target_properties(optimised PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON UNITY_BUILD ON)
