# The reference libraries are the oracles. Static ones let the tests run on another machine.

set(oracles zstd snappy lz4 z deflate)
set(oracle_headers zstd.h snappy.h lz4.h zlib.h libdeflate.h)
foreach(oracle header IN ZIP_LISTS oracles oracle_headers)
  find_library(HEADRACE_${oracle}_LIBRARY NAMES lib${oracle}.a ${oracle} REQUIRED)
  find_path(HEADRACE_${oracle}_INCLUDE ${header} REQUIRED)
  target_link_libraries(codec_tests PRIVATE ${HEADRACE_${oracle}_LIBRARY})
  target_include_directories(codec_tests SYSTEM PRIVATE ${HEADRACE_${oracle}_INCLUDE})
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/api/Api.cmake")
