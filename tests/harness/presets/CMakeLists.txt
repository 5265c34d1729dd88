catkit_test(presets LINK catkit::presets)
