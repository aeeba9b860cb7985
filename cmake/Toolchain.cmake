# Compiler and linker settings for every target of the project.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# -O1 compiles in about half the time of -O2, so only the code that loops over elements or steps
# asks for more, and the code that only builds graphs asks for less. Sanitizers multiply the time
# that optimising takes.
if(TAILRACE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0")
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
  set(TAILRACE_COLD $<$<CONFIG:Release>:-Os>)
  set(TAILRACE_HOT $<$<CONFIG:Release>:-O2>)
  set(TAILRACE_VECTORIZED $<$<CONFIG:Release>:-O3>)
endif()

# Integer tensors wrap on overflow, as TensorFlow's do. Fused multiply-adds appear only where a
# kernel asks for them, so that scalar code rounds alike on every CPU.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fwrapv -fno-math-errno
                    -ffp-contract=off -fno-semantic-interposition -ffunction-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(TAILRACE_WERROR)
  add_compile_options(-Werror)
endif()
if(TAILRACE_SANITIZE)
  # UBSan goes on after a report, unless UBSAN_OPTIONS says not to, as the test preset's does.
  add_compile_options(-fsanitize=${TAILRACE_SANITIZE} -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${TAILRACE_SANITIZE})
  # These two need RTTI and sanitized code in the libraries that call back into ours.
  add_compile_options(-fno-sanitize=vptr $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()
if(TAILRACE_SANITIZE MATCHES address)
  # ASan cannot see an index that is past a vector's size but within its capacity.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
if(TAILRACE_FUZZ)
  # Tracing every comparison makes a kernel's loops many times slower.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts share the cache, and the rest lets it take precompiled headers.
  # Without DEPEND it would reuse one whose headers differ in a comment, and break `#pragma once`.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros
                                  ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                      "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=gold TAILRACE_HAS_GOLD)
if(TAILRACE_HAS_GOLD)
  add_link_options(-fuse-ld=gold)
endif()
