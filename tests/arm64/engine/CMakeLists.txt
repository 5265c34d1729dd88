add_executable(engine-guest-tests pmu_test.cpp)
target_link_libraries(engine-guest-tests PRIVATE catkit::engine GTest::gtest_main)
