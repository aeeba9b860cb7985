# libtensorflow.so.2: TensorFlow's C ABI, as a translation onto libtailrace.

set(TENSORFLOW_VERSION 2.19.1)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tensorflow SHARED ${sources})
target_link_libraries(tensorflow PRIVATE tailrace tailrace_internal ${CMAKE_DL_LIBS})
target_include_directories(tensorflow INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(tensorflow PRIVATE TENSORFLOW_VERSION="${TENSORFLOW_VERSION}"
                           TAILRACE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(tensorflow PRIVATE <algorithm> <filesystem> <graph/to_function.h>)
target_link_options(tensorflow PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tensorflow.map)
set_target_properties(tensorflow PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/tensorflow.map)

# For link lines and plugins that name it. It has no code, and only brings in libtensorflow.
file(CONFIGURE OUTPUT framework.c CONTENT "")
add_library(tensorflow_framework SHARED ${CMAKE_CURRENT_BINARY_DIR}/framework.c)
target_link_libraries(tensorflow_framework PRIVATE tensorflow)
target_link_options(tensorflow_framework PRIVATE LINKER:--no-as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tensorflow.map)

set_target_properties(tensorflow tensorflow_framework PROPERTIES VERSION ${TENSORFLOW_VERSION}
                      SOVERSION 2 INSTALL_RPATH "$ORIGIN;$ORIGIN/tailrace")

file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(tensorflow.pc.in ${PROJECT_BINARY_DIR}/tensorflow.pc @ONLY)
