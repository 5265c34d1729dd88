catkit_test(recording LINK catkit::recording RUNS cat-fit cat-report cat-run)
