catkit_tool(cat-events catkit::engine catkit::recording)
