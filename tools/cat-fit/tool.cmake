catkit_tool(cat-fit catkit::validate catkit::catalogue catkit::export)
