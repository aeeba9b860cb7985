# What `cmake --install` puts under the prefix. The tree can be moved afterwards.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tailrace)

# The tarball has the engine's dependencies in this folder. Unlike a RUNPATH, an RPATH also serves
# what those load in turn.
set_property(TARGET tailrace APPEND PROPERTY INSTALL_RPATH $ORIGIN/tailrace)
target_link_options(tailrace PRIVATE LINKER:--disable-new-dtags)

install(TARGETS tailrace tensorflow EXPORT tailrace)
install(TARGETS tailrace_cli tensorflow_framework)
install(FILES ${PROJECT_BINARY_DIR}/tensorflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The public headers need no other package, so the exported targets are the whole configuration.
install(EXPORT tailrace NAMESPACE tailrace:: FILE tailraceConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tailraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tailraceConfigVersion.cmake DESTINATION ${package_dir})
