# libtailrace_cuda.so: the GPU. TAILRACE_CUDA lists the prefixes of CUDA 13 and cuDNN 9.

find_path(CUDA_HEADERS cuda_runtime_api.h HINTS ${TAILRACE_CUDA} PATH_SUFFIXES include REQUIRED)
find_path(CUDNN_HEADERS cudnn.h HINTS ${TAILRACE_CUDA} PATH_SUFFIXES include REQUIRED)
set(libraries "")
set(folders "")
foreach(name libcudart.so.13 libnvrtc.so.13 libcublasLt.so.13 libcudnn.so.9)
  find_library(CUDA_${name} ${name} HINTS ${TAILRACE_CUDA} PATH_SUFFIXES lib lib64 REQUIRED)
  list(APPEND libraries ${CUDA_${name}})
  cmake_path(GET CUDA_${name} PARENT_PATH folder)
  list(APPEND folders ${folder})
endforeach()
# NVRTC opens this by its name alone, and so finds it only if it is loaded already.
cmake_path(GET CUDA_libnvrtc.so.13 PARENT_PATH folder)
file(GLOB builtins ${folder}/libnvrtc-builtins.so.13.?)
list(APPEND libraries -Wl,--no-as-needed ${builtins} -Wl,--as-needed)

# The kernels go in as text, each file after those that it uses.
function(embed name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ kernels/${file}.cu part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${file}.cu)
  endforeach()
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"cuda(@text@)cuda\"\n" @ONLY)
endfunction()
embed(prelude prelude)
embed(templates fold rows indexing patches attention random)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tailrace_module(cuda ${sources})
target_include_directories(tailrace_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(tailrace_cuda SYSTEM PRIVATE ${CUDA_HEADERS} ${CUDNN_HEADERS})
target_link_libraries(tailrace_cuda PRIVATE ${libraries})
target_precompile_headers(tailrace_cuda PRIVATE ${standard_headers} <graph/accelerator.h>
                          <graph/bound_op.h>)

# An installed module looks for them where it was built against them.
list(REMOVE_DUPLICATES folders)
set_property(TARGET tailrace_cuda APPEND PROPERTY INSTALL_RPATH ${folders})
