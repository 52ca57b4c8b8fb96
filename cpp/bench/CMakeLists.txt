# The benchmarks that are kernels. The Python extension runs them.

add_library(headrace_bench STATIC)
headrace_add_folder(headrace_bench "${CMAKE_CURRENT_SOURCE_DIR}/heap")
target_link_libraries(headrace_bench PUBLIC headrace::heap headrace::compute)
headrace_share_precompiled(headrace_bench headrace_device)
