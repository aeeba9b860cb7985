# libtensorflow.so.2: TensorFlow's C ABI, as a translation onto libtailrace.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tensorflow SHARED ${sources})
target_link_libraries(tensorflow PRIVATE tailrace tailrace_internal)
target_include_directories(tensorflow INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(tensorflow PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tensorflow.map)
set_target_properties(tensorflow PROPERTIES SOVERSION 2 INSTALL_RPATH $ORIGIN
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/tensorflow.map)
