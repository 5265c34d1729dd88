catkit_test(trace LINK catkit::sources system::Zydis RUNS cat-check cat-fit cat-run cat-stat)
