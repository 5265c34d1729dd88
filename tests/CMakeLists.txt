find_package(GTest REQUIRED)
include(GoogleTest)
catkit_find_library(rapidcheck rapidcheck.h)

set(CATKIT_ARM64_BUILD "" CACHE PATH "An arm64 build of catkit, for the tests that boot a guest")

# Tests gain nothing from the optimiser and compile three times faster without it.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/test-bin>)

catkit_library(test-support STATIC support)
target_link_libraries(catkit-test-support PUBLIC
  catkit::base GTest::gmock GTest::gtest system::rapidcheck nlohmann_json::nlohmann_json fmt::fmt)
target_compile_definitions(catkit-test-support PRIVATE
  CATKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CATKIT_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CATKIT_ARM64_BUILD="${CATKIT_ARM64_BUILD}")

# A test whose name has one of these words is left to `scripts/test --all`, which installs what it needs.
set(extra_tests *Guest*:*Qemu*:*Browser*:*Slurm*:*Llvm*:*CondaForge*:*Ptxas*:*MachineCode/*:OtherModels*)

# catkit_test(NAME [LINK library...] [RUNS command...]) builds NAME-tests from the current folder.
function(catkit_test name)
  cmake_parse_arguments(arg "" "" "LINK;RUNS" ${ARGN})
  add_executable(${name}-tests)
  catkit_add_folders(${name}-tests ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}-tests PRIVATE catkit::test-support GTest::gtest_main ${arg_LINK})
  # In a test's templates these checks take a third of the compile time. The code under test keeps them.
  if(CATKIT_SANITIZE MATCHES undefined)
    target_compile_options(${name}-tests PRIVATE -fno-sanitize=null,alignment,vptr,pointer-overflow)
  endif()
  if(arg_RUNS)
    add_dependencies(${name}-tests ${arg_RUNS})
  endif()
  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  set(properties PROPERTIES TIMEOUT 600 ENVIRONMENT RC_PARAMS=seed=1 LABELS)
  gtest_discover_tests(${name}-tests TEST_FILTER -${extra_tests} ${discovery} ${properties} ${name})
  gtest_discover_tests(${name}-tests TEST_FILTER ${extra_tests} ${discovery} ${properties} ${name}-extra)
endfunction()

# The folders mirror the sources. arm64/ holds the programs that run inside the guest, and pmu/ the simulated PMUs.
if(CMAKE_CROSSCOMPILING)
  file(GLOB folders CONFIGURE_DEPENDS arm64/*/CMakeLists.txt)
else()
  file(GLOB folders CONFIGURE_DEPENDS
    */CMakeLists.txt harness/*/CMakeLists.txt harness/sources/*/CMakeLists.txt validate/*/CMakeLists.txt)
endif()
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
