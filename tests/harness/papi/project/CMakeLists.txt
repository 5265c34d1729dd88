# A user's C project, built against an installed catkit.
cmake_minimum_required(VERSION 3.25)
project(pages C)
find_package(catkit REQUIRED)
add_executable(pages pages.c)
target_link_libraries(pages PRIVATE catkit::papi)
