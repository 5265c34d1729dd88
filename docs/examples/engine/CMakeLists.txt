cmake_minimum_required(VERSION 3.25)
project(example CXX)

if(CATKIT_URL)
  include(FetchContent)
  FetchContent_Declare(catkit GIT_REPOSITORY ${CATKIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(catkit)
else()
  find_package(catkit REQUIRED)
endif()

add_executable(faults faults.cpp)
target_link_libraries(faults PRIVATE catkit::engine)
install(TARGETS faults)
