catkit_test(kernel LINK catkit::run RUNS commands)
