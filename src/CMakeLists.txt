# libtailrace.so: one object library for each layer.

set(layers "")

# Every .cc file under src/NAME. The other arguments are the libraries that it uses.
function(tailrace_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX /formats/npz.cc$)
  add_library(tailrace_${name} OBJECT ${sources})
  target_link_libraries(tailrace_${name} PRIVATE tailrace_internal ${ARGN})
  set(layers ${layers} tailrace_${name} PARENT_SCOPE)
endfunction()

# The private headers, for the layers, the doors and the tests.
add_library(tailrace_internal INTERFACE)
target_include_directories(tailrace_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tailrace_internal INTERFACE fmt::fmt)

# Unoptimised, so that what it instantiates is not inlined away. Only Clang's objects draw on it.
add_library(tailrace_fmt STATIC ${PROJECT_SOURCE_DIR}/cmake/fmt_for_clang.cc)
target_compile_options(tailrace_fmt PRIVATE -O0)
target_link_libraries(tailrace_fmt PRIVATE fmt::fmt)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_link_libraries(tailrace_internal INTERFACE tailrace_fmt)
endif()

add_subdirectory(proto)

tailrace_layer(base Threads::Threads)
tailrace_layer(simd PkgConfig::Highway)
tailrace_layer(tensor)
tailrace_layer(formats tailrace_messages ZLIB::ZLIB JPEG::JPEG PNG::PNG GIF::GIF
               PkgConfig::Utf8proc ${LEVELDB_LIBRARY} ${SNAPPY_LIBRARY} ${ISAL_LIBRARY})
tailrace_layer(graph tailrace_messages ${FARMHASH_LIBRARY} ${CMAKE_DL_LIBS})
tailrace_layer(ops tailrace_messages Eigen3::Eigen PkgConfig::RE2 PkgConfig::Utf8proc
               ${FARMHASH_LIBRARY} ${HIGHWAYHASH_LIBRARY})
tailrace_layer(compile)
tailrace_layer(runtime tailrace_messages)
tailrace_layer(model tailrace_messages PkgConfig::RE2)

if(TAILRACE_SANITIZE)
  # Every instruction set runs the same source, and takes as long to compile.
  target_compile_definitions(tailrace_simd PRIVATE "HWY_BROKEN_TARGETS=(HWY_SSE4|HWY_AVX3)")
endif()
if(TAILRACE_SANITIZE MATCHES address)
  target_compile_definitions(tailrace_tensor PRIVATE TAILRACE_ADDRESS_SANITIZER)
endif()
if(TAILRACE_FUZZ)
  # Every input goes through these, so here optimising is worth its time.
  foreach(layer base simd tensor formats graph compile runtime)
    target_compile_options(tailrace_${layer} PRIVATE -O1)
  endforeach()
  target_compile_options(tailrace_formats PRIVATE -fsanitize-coverage=trace-cmp)
endif()

file(READ ops/declared.txt declared)
file(CONFIGURE OUTPUT declared.inc CONTENT "R\"ops(@declared@)ops\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ops/declared.txt)
set_source_files_properties(ops/families.cc PROPERTIES INCLUDE_DIRECTORIES
                            ${CMAKE_CURRENT_BINARY_DIR})

# GCC cannot use a precompiled header with other options than it was made with.
function(compile_with options)
  if(NOT options)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${options}"
                              SKIP_PRECOMPILE_HEADERS ON)
endfunction()

compile_with("${TAILRACE_HOT}" base/*.cc simd/*.cc tensor/*.cc
             graph/call.cc runtime/execution.cc runtime/session_state.cc
             ops/array/combine.cc ops/array/indexing.cc ops/array/movement.cc ops/array/slicing.cc
             ops/linalg/fourier.cc ops/linalg/multiply.cc ops/math/broadcast.cc ops/math/chain.cc
             ops/math/select.cc
             ops/nn/convolver.cc ops/nn/window.cc ops/random/philox.cc
             ops/random/uniform_and_normal.cc)
# GCC vectorises a plain loop of unknown length only at -O3, or where it is asked to.
compile_with("${TAILRACE_VECTORIZED}" ops/audio/spectrum.cc ops/image/crop_and_resize.cc
             ops/image/resampling.cc ops/image/resize.cc ops/linalg/matrix.cc)
compile_with("${TAILRACE_HOT};-fopenmp-simd;-fno-trapping-math" ops/training/*.cc)
# LevelDB is usually built without RTTI, and then its classes can only be derived from without it.
compile_with(-fno-rtti formats/table.cc)
target_compile_options(tailrace_model PRIVATE ${TAILRACE_COLD})

# Parsing these is half the work of compiling a typical file. Angle brackets keep the checkout's
# path out of them, so that checkouts can share a compiler cache.
set(standard_headers <algorithm> <cmath> <functional> <map> <mutex> <optional> <unordered_map>)
target_precompile_headers(tailrace_formats PRIVATE ${standard_headers} <tensor/tensors.h>)
target_precompile_headers(tailrace_graph PRIVATE ${standard_headers} <tensor/tensors.h>)
target_precompile_headers(tailrace_ops PRIVATE ${standard_headers} <graph/op.h>)
target_precompile_headers(tailrace_compile PRIVATE ${standard_headers} <graph/builder.h>)
target_precompile_headers(tailrace_model PRIVATE ${standard_headers} <filesystem> <graph/builder.h>)

add_library(tailrace SHARED)
add_library(tailrace::tailrace ALIAS tailrace)
target_link_libraries(tailrace PRIVATE ${layers} tailrace_proto)
target_compile_features(tailrace PUBLIC cxx_std_20)
target_include_directories(tailrace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(tailrace PRIVATE LINKER:-Bsymbolic-functions LINKER:--wrap=_Znwm,--wrap=_Znam
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tailrace.map)
set_target_properties(tailrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/tailrace.map)

# Kept out of the engine, since libzip loads a cryptography library as large as the engine itself.
add_library(tailrace_npz STATIC formats/npz.cc)
target_link_libraries(tailrace_npz PRIVATE tailrace tailrace_internal PkgConfig::Zip)

# An optional part, with libraries of its own, that the engine loads on first use.
add_custom_target(tailrace_modules)
function(tailrace_module name)
  add_library(tailrace_${name} MODULE ${ARGN})
  target_link_libraries(tailrace_${name} PRIVATE tailrace tailrace_internal)
  target_link_options(tailrace_${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/module.map
                      $<$<NOT:$<BOOL:${TAILRACE_SANITIZE}>>:LINKER:--no-undefined>)
  set_target_properties(tailrace_${name} PROPERTIES INSTALL_RPATH $ORIGIN)
  add_dependencies(tailrace_modules tailrace_${name})
  if(SKBUILD)
    install(TARGETS tailrace_${name} DESTINATION tailrace/lib COMPONENT wheel)
  else()
    install(TARGETS tailrace_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endfunction()

# A sanitizer cannot follow the threads and locks of gRPC or MPI unless they are built with it too.
if(NOT TAILRACE_SANITIZE)
  add_subdirectory(server)
  add_subdirectory(mpi)
endif()
if(TAILRACE_CUDA)
  add_subdirectory(gpu)
endif()
add_subdirectory(wrappers)
add_subdirectory(capi)
add_subdirectory(cli)
if(TAILRACE_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()
