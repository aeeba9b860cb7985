# The manual's ```cpp blocks become the tests of one program, and docs/ops.md must be current.

set(source [[
#undef NDEBUG
#include <gtest/gtest.h>
#include <tailrace/ops.h>
#include <tailrace/tailrace.h>

#include <cassert>

#include "support/temporary_folder.h"

using namespace tailrace;
]])
string(APPEND source "
struct Manual : testing::Test {
  Manual() {
    std::filesystem::current_path(folder / \"\");
    std::filesystem::copy(\"${PROJECT_SOURCE_DIR}/examples/demo/fashion.pb\", \".\");
  }
  TemporaryFolder folder;
};
")

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  get_filename_component(name ${page} NAME_WE)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${page} text)
  set(number 0)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    math(EXPR number "${number} + 1")
    string(APPEND source "\nTEST_F(Manual, ${name}${number}) {\n${CMAKE_MATCH_1}}\n")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
endforeach()
file(CONFIGURE OUTPUT manual_test.cc CONTENT "@source@" @ONLY)

tailrace_test(manual ${CMAKE_CURRENT_BINARY_DIR}/manual_test.cc)
target_link_libraries(manual_test PRIVATE tailrace_wrappers)

add_test(NAME op_reference COMMAND sh -c "\"$0\" | diff - \"$1\" || { echo 'Run: make docs'; false; }"
         $<TARGET_FILE:op_reference> ${PROJECT_SOURCE_DIR}/docs/ops.md)

add_test(NAME shell_snippets COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/shell_snippets.sh
         $<TARGET_FILE_DIR:tailrace_cli> README.md docs/command-line.md)
set_tests_properties(shell_snippets PROPERTIES SKIP_RETURN_CODE 77)
