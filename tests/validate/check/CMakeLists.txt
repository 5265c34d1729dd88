catkit_test(check LINK catkit::recording catkit::export RUNS cat-check cat-fit)
