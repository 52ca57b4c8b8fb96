# The reference libraries are the oracles. Static ones let the tests run on another machine.

foreach(oracle zstd snappy)
  find_library(HEADRACE_${oracle}_LIBRARY NAMES lib${oracle}.a ${oracle} REQUIRED)
  find_path(HEADRACE_${oracle}_INCLUDE ${oracle}.h REQUIRED)
  target_link_libraries(codec_tests PRIVATE ${HEADRACE_${oracle}_LIBRARY})
  target_include_directories(codec_tests SYSTEM PRIVATE ${HEADRACE_${oracle}_INCLUDE})
endforeach()
