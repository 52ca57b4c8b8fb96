# CMAKE_UNITY_BUILD makes a clean build much cheaper. CMake joins files blindly, so a launcher keeps
# apart those whose private names clash.

find_program(HEADRACE_UNITY_PYTHON python3 REQUIRED)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
foreach(language CXX CUDA)
  list(PREPEND CMAKE_${language}_COMPILER_LAUNCHER
       "${HEADRACE_UNITY_PYTHON}" -S "${PROJECT_SOURCE_DIR}/scripts/compile_unity.py")
endforeach()
# GCC takes an included source file for a header.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")
