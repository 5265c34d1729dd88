# The engine includes every component. libpfm4 and hwloc are loaded when needed, so only their headers are used.
file(GLOB components CONFIGURE_DEPENDS LIST_DIRECTORIES true ${PROJECT_SOURCE_DIR}/components/*)
list(FILTER components EXCLUDE REGEX "\\.[a-z]+$")
catkit_library(engine SHARED ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/components ${components})
target_include_directories(catkit-engine SYSTEM PRIVATE ${pfm_INCLUDE_DIR} ${hwloc_INCLUDE_DIR})
target_compile_options(catkit-engine PRIVATE -fno-semantic-interposition)
target_link_libraries(catkit-engine PUBLIC catkit::presets
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# Binding every symbol at load keeps the dynamic linker's work out of the first interval counted.
# Its polling thread and fork handlers must outlive the dlclose of a library that has software-defined events.
target_link_options(catkit-engine PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/engine.hpp ${PROJECT_BINARY_DIR}/include/catkit/engine.hpp SYMBOLIC)
install(FILES engine.hpp DESTINATION ${CATKIT_INCLUDEDIR}/catkit)
