# The tests compile the tutorial's code, and a generated kernel.

set(page "${PROJECT_SOURCE_DIR}/docs/heap.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
file(READ "${page}" text)
foreach(language cpp cuda)
  if(NOT text MATCHES "```${language}\n([^`]*)```")
    message(FATAL_ERROR "${page} has no ${language} example")
  endif()
  set(example "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/heap_tutorial/tutorial_${language}.inc"
       CONTENT "@example@" @ONLY)
endforeach()
target_include_directories(heap_tests SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/heap_tutorial")
target_compile_options(heap_tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>")
target_link_libraries(heap_tests PRIVATE headrace::compute)
