# The counting links no Google Benchmark. It reaches one through linked/ or preload/.
catkit_library(benchmark-hooks SHARED ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(catkit-benchmark-hooks PRIVATE catkit::engine ${CMAKE_DL_LIBS})
target_compile_options(catkit-benchmark-hooks PRIVATE -fno-semantic-interposition)
# Its exit handler must outlive a dlclose.
target_link_options(catkit-benchmark-hooks PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

add_library(catkit-benchmark-preload MODULE preload/interpose.cpp)
target_link_libraries(catkit-benchmark-preload PRIVATE catkit::benchmark-hooks catkit::base ${CMAKE_DL_LIBS})
# Its calls to its own hooks must go through the PLT, as a benchmark's do, to cost the same.
target_compile_options(catkit-benchmark-preload PRIVATE -fsemantic-interposition)
target_link_options(catkit-benchmark-preload PRIVATE LINKER:-z,now)
install(TARGETS catkit-benchmark-preload LIBRARY DESTINATION ${CATKIT_LIBDIR})

add_library(catkit-benchmark INTERFACE)
add_library(catkit::benchmark ALIAS catkit-benchmark)
set_target_properties(catkit-benchmark PROPERTIES EXPORT_NAME benchmark)
target_sources(catkit-benchmark INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/linked/wrap.cpp> $<INSTALL_INTERFACE:${CATKIT_DATADIR}/catkit/wrap.cpp>)
target_include_directories(catkit-benchmark INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CATKIT_INCLUDEDIR}>)
# LINK_ONLY leaves the program's C++ standard as it is.
target_link_libraries(catkit-benchmark INTERFACE
  $<LINK_ONLY:catkit-benchmark-hooks> $<TARGET_NAME_IF_EXISTS:benchmark::benchmark>)
foreach(member 16StartKeepRunningEv 17FinishKeepRunningEv 11PauseTimingEv 12ResumeTimingEv 8SetLabelEPKc
    8SetLabelERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
    8SetLabelERKNSt3__112basic_stringIcNS1_11char_traitsIcEENS1_9allocatorIcEEEE)
  target_link_options(catkit-benchmark INTERFACE LINKER:--wrap=_ZN9benchmark5State${member})
endforeach()
target_link_options(catkit-benchmark INTERFACE LINKER:--wrap=_ZN9benchmark12StatisticsCVERKSt6vectorIdSaIdEE)
foreach(parameter PNS0_9BenchmarkE
    St10unique_ptrINS0_9BenchmarkESt14default_deleteIS2_EE St10unique_ptrINS_9BenchmarkESt14default_deleteIS2_EE
    NSt3__110unique_ptrINS0_9BenchmarkENS1_14default_deleteIS3_EEEE
    NSt3__110unique_ptrINS_9BenchmarkENS1_14default_deleteIS3_EEEE)
  target_link_options(catkit-benchmark INTERFACE
    LINKER:--wrap=_ZN9benchmark8internal25RegisterBenchmarkInternalE${parameter})
endforeach()
install(TARGETS catkit-benchmark EXPORT catkit)
install(FILES linked/wrap.cpp DESTINATION ${CATKIT_DATADIR}/catkit)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/benchmark.hpp ${PROJECT_BINARY_DIR}/include/catkit/benchmark.hpp SYMBOLIC)
install(FILES benchmark.hpp DESTINATION ${CATKIT_INCLUDEDIR}/catkit)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/catkit-benchmark.cmake DESTINATION ${CATKIT_LIBDIR}/cmake/catkit)
