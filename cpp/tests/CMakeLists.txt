# One executable per layer. HEADRACE_TEST_DEVICE=gpu runs the same tests on the first GPU.

find_package(GTest REQUIRED)

add_library(headrace_test_support STATIC)
headrace_add_folder(headrace_test_support "${CMAKE_CURRENT_SOURCE_DIR}/support")
target_link_libraries(headrace_test_support PUBLIC headrace::memory GTest::gtest GTest::gtest_main)
headrace_precompile(headrace_test_support gtest/gtest.h random)

foreach(layer device memory codec heap column compute flow io comm plan)
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${layer}")
    continue()
  endif()
  add_executable(${layer}_tests)
  headrace_add_folder(${layer}_tests "${CMAKE_CURRENT_SOURCE_DIR}/${layer}")
  target_link_libraries(${layer}_tests PRIVATE headrace::${layer} headrace_test_support)
  headrace_share_precompiled(${layer}_tests headrace_test_support)
  # A precompiled header serves only code that is compiled alike.
  target_compile_options(${layer}_tests PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fPIC>")
  # In shards, so that the slowest layer does not leave the other cores idle.
  foreach(shard RANGE 3)
    add_test(NAME ${layer}_${shard} COMMAND ${layer}_tests)
    set_tests_properties(${layer}_${shard} PROPERTIES
                         ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
  endforeach()
  include("${CMAKE_CURRENT_SOURCE_DIR}/${layer}/Extra.cmake" OPTIONAL)
endforeach()
