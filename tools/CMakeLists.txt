catkit_library(command STATIC command)
target_link_libraries(catkit-command PUBLIC catkit::base nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)

catkit_library(catalogue STATIC catalogue)
target_link_libraries(catkit-catalogue PUBLIC catkit::presets PRIVATE catkit::engine)

catkit_library(workflow STATIC workflow)
target_link_libraries(catkit-workflow PUBLIC catkit::sources catkit::validate)

add_custom_target(commands)
file(GLOB tools CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cat-*/tool.cmake)
list(TRANSFORM tools REPLACE /tool.cmake "")

set(share ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${share}/man/man1)

# The command writes its own man page, so a cross build has none unless it has an emulator.
function(catkit_man_page name)
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(page ${share}/man/man1/${name}.1)
    add_custom_command(TARGET ${name} POST_BUILD COMMAND ${name} --manual ${tools} > ${page} VERBATIM)
    install(FILES ${page} DESTINATION ${CATKIT_MANDIR}/man1)
  endif()
endfunction()

function(catkit_completion name source target)
  configure_file(command/shells/${source} ${share}/${target} @ONLY)
  cmake_path(GET target PARENT_PATH folder)
  install(FILES ${share}/${target} DESTINATION ${CATKIT_DATADIR}/${folder})
endfunction()

# catkit_tool(NAME LIBRARY...) builds the command NAME from the folder of that name.
function(catkit_tool name)
  add_executable(${name})
  catkit_add_folders(${name} ${name})
  target_link_libraries(${name} PRIVATE catkit::command fmt::fmt ${ARGN})
  add_dependencies(commands ${name})
  install(TARGETS ${name} RUNTIME DESTINATION ${CATKIT_BINDIR})
  catkit_man_page(${name})
  catkit_completion(${name} completion.bash bash-completion/completions/${name})
  catkit_completion(${name} completion.zsh zsh/site-functions/_${name})
  catkit_completion(${name} completion.fish fish/vendor_completions.d/${name}.fish)
endfunction()

foreach(tool IN LISTS tools)
  include(${tool}/tool.cmake)
endforeach()
