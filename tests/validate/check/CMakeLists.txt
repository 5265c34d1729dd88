catkit_test(check LINK catkit::recording RUNS cat-check cat-fit)
