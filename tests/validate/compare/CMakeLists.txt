catkit_test(compare LINK catkit::recording RUNS cat-report)
