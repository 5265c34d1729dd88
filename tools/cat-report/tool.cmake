catkit_tool(cat-report catkit::page)
