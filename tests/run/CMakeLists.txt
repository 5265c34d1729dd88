catkit_test(run LINK catkit::run RUNS cat-run cat-fit cat-events)
