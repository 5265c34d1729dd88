# Run by CPack on the staged files: what Debian asks for beyond an installed tree.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

# Without it, CPack would go on and leave the linked libraries out of Depends.
find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "A .deb needs dpkg-shlibdeps, from dpkg-dev. For the tarball alone, run cpack -G TGZ")
endif()

set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")
file(COPY_FILE "${share}/doc/catkit/LICENSE" "${share}/doc/catkit/copyright")
# Debian keeps site-functions for /usr/local.
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(GLOB pages "${share}/man/man1/*.1")
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
