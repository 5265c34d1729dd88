catkit_test(report LINK catkit::presets RUNS cat-report)
