cmake_minimum_required(VERSION 3.19)
project(tasks CXX)

if(NOT TARGET catkit::engine)
  find_package(catkit REQUIRED)
endif()
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

add_executable(openmp-tasks openmp.cpp)
target_link_libraries(openmp-tasks PRIVATE catkit::engine OpenMP::OpenMP_CXX)

add_executable(coroutine-tasks coroutine.cpp)
target_link_libraries(coroutine-tasks PRIVATE catkit::engine Threads::Threads)
