catkit_test(sources LINK catkit::sources RUNS commands)
