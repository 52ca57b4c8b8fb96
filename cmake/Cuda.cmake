# Enables CUDA and defines headrace_cuda_runtime, the static runtime with its headers.

set(CMAKE_CUDA_ARCHITECTURES "80-real;90-real;100-real;120" CACHE STRING "GPUs to build for")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)

find_library(HEADRACE_CUDART cudart_static REQUIRED HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
add_library(headrace_cuda_runtime INTERFACE)
target_include_directories(headrace_cuda_runtime SYSTEM INTERFACE
                           ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(headrace_cuda_runtime INTERFACE ${HEADRACE_CUDART} rt)
