catkit_test(fit LINK catkit::validate RUNS cat-fit cat-check cat-report cat-run)
