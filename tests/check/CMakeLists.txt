catkit_test(check LINK catkit::presets RUNS cat-check cat-fit)
