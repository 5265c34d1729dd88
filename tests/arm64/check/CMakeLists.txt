# Linked to Debian's PAPI, not to catkit: it is the peer that must load the tables that catkit writes.
catkit_find_library(papi papi.h)
add_executable(papi-loop papi_loop.cpp)
target_link_libraries(papi-loop PRIVATE system::papi)
