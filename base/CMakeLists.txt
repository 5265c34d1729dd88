catkit_library(base SHARED ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catkit-base PRIVATE tomlplusplus::tomlplusplus Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS "CATKIT_VERSION=\"${PROJECT_VERSION}\";CATKIT_LIB_TO_DATA=\"${CATKIT_LIB_TO_DATA}\"")
