catkit_test(tools LINK catkit::run RUNS commands)
