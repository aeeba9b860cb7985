# The tailrace command.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tailrace_cli ${sources})
target_link_libraries(tailrace_cli PRIVATE tailrace tailrace_internal tailrace_npz CLI11::CLI11
                      nlohmann_json::nlohmann_json)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                            TAILRACE_VERSION="${PROJECT_VERSION}")
# Optimising these two header-only libraries takes long and gains nothing.
set_source_files_properties(main.cc bench.cc json_feed.cc PROPERTIES COMPILE_OPTIONS -O0)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tailrace_cli PROPERTIES OUTPUT_NAME tailrace
                      INSTALL_RPATH $ORIGIN/${to_libraries})
