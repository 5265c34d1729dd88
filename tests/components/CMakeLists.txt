catkit_test(components LINK catkit::engine catkit::papi Threads::Threads RUNS cat-stat cat-events)
