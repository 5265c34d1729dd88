catkit_test(base LINK catkit::sources catkit::export RUNS cat-check cat-fit cat-report cat-run cat-stat)
