# Nothing here links a component, so it never opens a counter. The fit is the only user of Eigen.
catkit_library(fit STATIC observations fit)
target_link_libraries(catkit-fit PUBLIC catkit::recording PRIVATE Eigen3::Eigen)
# Eigen is built on inlining; without it, the fit is too slow for the tests to finish.
target_compile_options(catkit-fit PRIVATE $<$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>:-O1>)

catkit_library(validate STATIC check summary)
target_link_libraries(catkit-validate PUBLIC catkit::fit PRIVATE nlohmann_json::nlohmann_json)

catkit_library(page STATIC compare page)
target_link_libraries(catkit-page PUBLIC catkit::validate PRIVATE nlohmann_json::nlohmann_json)
include(page/assets.cmake)
