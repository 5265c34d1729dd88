if(TARGET on-pmu)
  catkit_test(pmu LINK catkit::run RUNS on-pmu commands)
endif()
