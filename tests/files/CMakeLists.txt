catkit_test(files LINK catkit::run RUNS cat-check cat-fit cat-report cat-run cat-stat)
