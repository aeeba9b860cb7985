# One program for each folder: tests/NAME/**.cc becomes bin/NAME_test.

find_package(GTest REQUIRED)

file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE .)
  target_link_libraries(${folder}_test PRIVATE tailrace tailrace_internal tailrace_messages
                        GTest::gtest_main)
  # Unoptimised tests compile several times faster.
  target_compile_options(${folder}_test PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

set_source_files_properties(ops/cases_test.cc PROPERTIES COMPILE_DEFINITIONS
                            TAILRACE_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_dependencies(cli_test tailrace_cli)
target_link_libraries(model_test PRIVATE tailrace_wrappers)

# A program cannot load a sanitized library unless it is built the same way.
if(NOT TAILRACE_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_BINARY_DIR})
endif()
