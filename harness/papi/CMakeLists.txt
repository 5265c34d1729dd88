catkit_library(papi SHARED ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catkit-papi PRIVATE catkit::engine nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(catkit-papi PRIVATE -fno-semantic-interposition)
# The regions' exit handler must outlive a dlclose.
target_link_options(catkit-papi PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# papi.h and libpapi.so lie in a prefix of their own, so that they never shadow a system's PAPI. The library
# is also loaded through the links there, two folders below the engine.
set(prefix ${CATKIT_LIBDIR}/catkit-papi)
set(built ${PROJECT_BINARY_DIR}/${prefix})
set_target_properties(catkit-papi PROPERTIES
  UNITY_BUILD ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map INTERFACE_COMPILE_FEATURES ""
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/../.."
  INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${built}/include>;$<INSTALL_INTERFACE:${prefix}/include>")

file(MAKE_DIRECTORY ${built}/lib)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include ${built}/include SYMBOLIC)
set(library libcatkit-papi.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
foreach(link libpapi.so libsde.so ${library})
  file(CREATE_LINK ../../${library} ${built}/lib/${link} SYMBOLIC)
endforeach()
configure_file(catkit-papi.pc.in ${PROJECT_BINARY_DIR}/${CATKIT_LIBDIR}/pkgconfig/catkit-papi.pc @ONLY)

install(DIRECTORY include ${built}/lib DESTINATION ${prefix})
install(FILES ${PROJECT_BINARY_DIR}/${CATKIT_LIBDIR}/pkgconfig/catkit-papi.pc DESTINATION ${CATKIT_LIBDIR}/pkgconfig)
