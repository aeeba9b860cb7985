# tailrace/ops.h. Whatever includes it in this build links tailrace_wrappers.

add_executable(generate_wrappers generate.cc)
target_link_libraries(generate_wrappers PRIVATE tailrace tailrace_internal)
set_target_properties(generate_wrappers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(header ${PROJECT_BINARY_DIR}/include/tailrace/ops.h)
add_custom_command(OUTPUT ${header} COMMAND generate_wrappers ${header}
                   DEPENDS generate_wrappers tailrace VERBATIM)
add_custom_target(tailrace_generate_wrappers ALL DEPENDS ${header})

add_library(tailrace_wrappers INTERFACE)
add_dependencies(tailrace_wrappers tailrace_generate_wrappers)
target_include_directories(tailrace_wrappers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(tailrace_wrappers INTERFACE tailrace)
install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tailrace)

# Prints docs/ops.md.
add_executable(op_reference reference.cc)
target_link_libraries(op_reference PRIVATE tailrace tailrace_internal)
set_target_properties(op_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
