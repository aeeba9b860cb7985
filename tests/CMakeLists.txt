# One program for each folder: tests/NAME/**.cc becomes bin/NAME_test.

find_package(GTest REQUIRED)

file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders support fuzz)

# Unoptimised tests compile several times faster, and they share one precompiled header.
add_library(tailrace_testing INTERFACE)
target_include_directories(tailrace_testing INTERFACE .)
target_link_libraries(tailrace_testing INTERFACE tailrace_npz tailrace tailrace_internal tailrace_messages
                      GTest::gtest_main)
target_compile_options(tailrace_testing INTERFACE -O0
                       $<$<BOOL:${TAILRACE_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
function(tailrace_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE tailrace_testing)
  if(name STREQUAL base)
    target_precompile_headers(base_test PRIVATE <gtest/gtest.h> <algorithm> <complex> <filesystem>
                              <functional> <random> <thread>)
  else()
    target_precompile_headers(${name}_test REUSE_FROM base_test)
  endif()
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
endfunction()

foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    tailrace_test(${folder} ${sources})
  endif()
endforeach()

add_library(fuzz_targets OBJECT fuzz/formats.cc fuzz/models.cc fuzz/ops.cc fuzz/targets.cc
            ops/parse.cc ops/trial.cc)
target_link_libraries(fuzz_targets PRIVATE tailrace_testing PUBLIC ZLIB::ZLIB)
tailrace_test(fuzz fuzz/fuzz_test.cc)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)
# Every build compiles the driver, so that it is linted and cannot rot.
add_library(fuzz_driver OBJECT fuzz/driver/main.cc)
target_link_libraries(fuzz_driver PRIVATE tailrace_testing)
if(TAILRACE_FUZZ)
  # Making an input must not take longer than running it.
  set_source_files_properties(fuzz/models.cc fuzz/ops.cc ops/parse.cc ops/trial.cc PROPERTIES
                              COMPILE_OPTIONS "-O1;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_driver fuzz_targets tailrace_npz tailrace
                        tailrace_messages fmt::fmt)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

set_source_files_properties(ops/cases_test.cc fuzz/targets.cc PROPERTIES COMPILE_DEFINITIONS
                            TAILRACE_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

if(TAILRACE_SANITIZE)
  file(GLOB host_sources CONFIGURE_DEPENDS host/*.cc)
  set_source_files_properties(${host_sources} PROPERTIES COMPILE_DEFINITIONS TAILRACE_SANITIZED)
endif()
add_test(NAME symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh ${PROJECT_BINARY_DIR})

add_dependencies(cli_test tailrace_cli)
add_library(cpp_plugin MODULE capi/cpp_plugin/plugin.cc)
add_dependencies(capi_test cpp_plugin scale_plugin tensorflow_framework)
target_link_libraries(capi_test PRIVATE tensorflow)
set_source_files_properties(
  capi/plugin_test.cc PROPERTIES COMPILE_DEFINITIONS
  "SCALE_PLUGIN=\"$<TARGET_FILE:scale_plugin>\";CPP_PLUGIN=\"$<TARGET_FILE:cpp_plugin>\"")
add_subdirectory(docs)
target_link_libraries(model_test PRIVATE tailrace_wrappers)

# A program cannot load a sanitized library unless it is built the same way.
if(NOT TAILRACE_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_BINARY_DIR})
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PROJECT_BINARY_DIR})
endif()

if(TAILRACE_PYTHON AND NOT TAILRACE_SANITIZE)
  add_test(NAME python COMMAND ${TAILRACE_PYTHON} -m pytest -q -p no:cacheprovider tests/python
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
