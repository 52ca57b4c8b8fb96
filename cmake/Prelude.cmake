# Embeds the headers that generated kernels are compiled with. Run as a script, it writes them.

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(header IN LISTS HEADERS)
    file(READ "${ROOT}/${header}" text)
    string(APPEND entries "      {\"${header}\", R\"prelude(${text})prelude\"},\n")
  endforeach()
  file(WRITE "${OUTPUT}"
       "#include \"headrace/compute/prelude.hpp\"\n\n"
       "std::vector<headrace::EmbeddedHeader> headrace::embedded_headers() {\n"
       "  return {\n${entries}  };\n}\n")
  return()
endif()

function(headrace_embed_prelude target)
  set(root "${PROJECT_SOURCE_DIR}/cpp")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}"
       "${root}/headrace/compute/row/*.hpp" "${root}/headrace/compute/generated/*.hpp"
       "${root}/headrace/heap/core/*.hpp")
  foreach(name portable bits simt atomics kernel_entry)
    list(APPEND headers headrace/device/${name}.hpp)
  endforeach()
  list(APPEND headers headrace/column/column_view.hpp headrace/column/string_view.hpp
       headrace/column/item_layout.hpp headrace/compute/row_marks.hpp)
  list(TRANSFORM headers PREPEND "${root}/" OUTPUT_VARIABLE paths)
  set(output "${PROJECT_BINARY_DIR}/embedded_headers.cpp")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${CMAKE_COMMAND} "-DROOT=${root}" "-DHEADERS=${headers}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${paths} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
