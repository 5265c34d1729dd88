catkit_test(files LINK catkit::run RUNS cat-check cat-fit cat-run cat-stat)
