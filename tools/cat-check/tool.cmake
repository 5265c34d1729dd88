catkit_tool(cat-check catkit::workflow catkit::catalogue catkit::export)
