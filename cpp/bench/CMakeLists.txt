# The benchmarks that are C++. The Python extension runs them.

add_library(headrace_bench STATIC)
headrace_add_folder(headrace_bench "${CMAKE_CURRENT_SOURCE_DIR}/heap")
headrace_add_folder(headrace_bench "${CMAKE_CURRENT_SOURCE_DIR}/shuffle")
target_link_libraries(headrace_bench PUBLIC headrace::heap headrace::comm)
headrace_share_precompiled(headrace_bench headrace_device)
