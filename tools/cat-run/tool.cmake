catkit_tool(cat-run catkit::workflow catkit::benchmark)
