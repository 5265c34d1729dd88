# Compiler settings, and a build tree that is laid out like an installed one.
# All of it stays within this folder, so a parent project is not touched.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  # What a parent chooses for its own code must not hide catkit's symbols, rename its libraries or fail its build.
  unset(CMAKE_CXX_VISIBILITY_PRESET)
  foreach(type IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER ${type} type)
    set(CMAKE_${type}_POSTFIX "")
  endforeach()
  add_compile_options(-w -fvisibility=default -fexceptions $<$<COMPILE_LANGUAGE:CXX>:-frtti>)
  # The engine's own instructions show in every count, so it is optimised unless a build type says otherwise.
  add_compile_options($<$<CONFIG:>:-O2>)
endif()

# It is several times faster from scratch, and the form that CI builds.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi)
# g++ 12 reports overlaps that do not exist in std::string's operator+.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# The checkout's path stays out of the objects, so that a compiler cache can share them.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CATKIT_WERROR)
  add_compile_options(-Werror)
endif()
if(CATKIT_SANITIZE)
  add_compile_options(-fsanitize=${CATKIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CATKIT_SANITIZE})
endif()

# Each part finds the others by a relative path, so CATKIT_LIBDIR and the rest are relative to the prefix.
set(CATKIT_BINDIR bin)
set(CATKIT_LIBDIR lib)
set(CATKIT_INCLUDEDIR include)
set(CATKIT_DATADIR share)
set(CATKIT_MANDIR share/man)
set(CATKIT_DOCDIR share/doc/catkit)
if(PROJECT_IS_TOP_LEVEL)
  # GNUInstallDirs would choose lib64 or a multiarch folder on some systems, and the manual's paths are under lib.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The folder of libraries")
  include(GNUInstallDirs)
  foreach(kind BINDIR LIBDIR INCLUDEDIR DATADIR MANDIR DOCDIR)
    file(RELATIVE_PATH CATKIT_${kind} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${kind}})
    if(NOT IS_ABSOLUTE ${CMAKE_INSTALL_${kind}})
      set(CATKIT_${kind} ${CMAKE_INSTALL_${kind}})
    elseif(CATKIT_${kind} MATCHES "^\\.\\.")
      message(FATAL_ERROR "CMAKE_INSTALL_${kind} must lie below the prefix, ${CMAKE_INSTALL_PREFIX}")
    endif()
  endforeach()
endif()
file(RELATIVE_PATH CATKIT_BIN_TO_LIB /${CATKIT_BINDIR} /${CATKIT_LIBDIR})
file(RELATIVE_PATH CATKIT_LIB_TO_DATA /${CATKIT_LIBDIR} /${CATKIT_DATADIR}/catkit)

# A generator expression keeps a multi-configuration generator from adding a level to these.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${CATKIT_BINDIR}>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${CATKIT_LIBDIR}>)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CATKIT_LIBDIR})
# Otherwise CMake pads the build tree's search path with empty entries, which stand for the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/${CATKIT_BIN_TO_LIB};$ORIGIN")

set(CATKIT_CODE_FOLDERS base components harness validate tools tests bench)
set(CATKIT_DATA_FOLDERS kernels suites results)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/catkit ${PROJECT_BINARY_DIR}/${CATKIT_DATADIR}/catkit)
foreach(folder IN LISTS CATKIT_CODE_FOLDERS)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/include/catkit/${folder} SYMBOLIC)
endforeach()
foreach(folder IN LISTS CATKIT_DATA_FOLDERS)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${CATKIT_DATADIR}/catkit/${folder} SYMBOLIC)
endforeach()
