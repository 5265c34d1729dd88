catkit_test(caches LINK catkit::sources RUNS commands)
