set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bench-bin>)

# catkit_bench(NAME SOURCE LIBRARY...)
function(catkit_bench name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fmt::fmt ${ARGN})
endfunction()

catkit_bench(bench-chase chase.cpp catkit::run)
catkit_bench(bench-coin coin.cpp catkit::run)
catkit_bench(bench-fit fit.cpp catkit::validate system::csv)
catkit_bench(bench-hook-cost hook_cost.cpp catkit::benchmark catkit::engine)
catkit_bench(bench-report report.cpp catkit::recording)
catkit_bench(engine-bench engine.cpp catkit::engine ${CMAKE_DL_LIBS})
catkit_bench(gpu-benchmark gpu_benchmark.cpp catkit::benchmark catkit::engine)
catkit_bench(gpu-vs-ncu gpu_vs_ncu.cpp catkit::sources)
catkit_bench(sde-bench sde.cpp catkit::engine benchmark::benchmark ${CMAKE_DL_LIBS})
catkit_bench(sensors-bench sensors.cpp catkit::engine)

add_dependencies(bench-report cat-report)
target_compile_definitions(bench-report PRIVATE CAT_REPORT="$<TARGET_FILE:cat-report>")

# The same code drives both libraries that have PAPI's calls, so it loads each by its path.
foreach(name engine-bench sde-bench)
  add_dependencies(${name} catkit-papi)
  target_compile_definitions(${name} PRIVATE CATKIT_PAPI="$<TARGET_SONAME_FILE_NAME:catkit-papi>")
endforeach()
