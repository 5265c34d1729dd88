catkit_test(report LINK catkit::recording RUNS cat-report)
