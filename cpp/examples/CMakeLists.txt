# The heap's examples. They run on a GPU, or without CUDA on the host device.

foreach(example wator nbody)
  if(HEADRACE_CUDA)
    add_executable(${example} ${example}.cu)
  else()
    headrace_host_twin(twin "${CMAKE_CURRENT_SOURCE_DIR}/${example}.cu")
    add_executable(${example} "${twin}")
  endif()
  target_link_libraries(${example} PRIVATE headrace::heap)
  headrace_share_precompiled(${example} headrace_device)
  # A precompiled header serves only code that is compiled alike.
  target_compile_options(${example} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fPIC>")
  add_test(NAME ${example} COMMAND ${example} 64 20 ${example}.ppm)
endforeach()
