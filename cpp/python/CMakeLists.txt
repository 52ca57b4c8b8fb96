execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE headrace::engine headrace_bench)
# Keeps our static CUDA runtime apart from any other in the process.
target_link_options(_core PRIVATE "LINKER:--exclude-libs,ALL")

install(TARGETS _core LIBRARY DESTINATION headrace)
