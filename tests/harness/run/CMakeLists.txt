catkit_test(run LINK catkit::run RUNS commands)
