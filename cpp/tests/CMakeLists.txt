# One executable per layer. HEADRACE_TEST_DEVICE=gpu runs the same tests on the first GPU.

find_package(GTest REQUIRED)

add_library(headrace_test_support STATIC)
headrace_add_folder(headrace_test_support "${CMAKE_CURRENT_SOURCE_DIR}/support")
target_link_libraries(headrace_test_support PUBLIC headrace::memory GTest::gtest GTest::gtest_main)

foreach(layer device memory codec column compute flow io plan)
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${layer}")
    continue()
  endif()
  add_executable(${layer}_tests)
  headrace_add_folder(${layer}_tests "${CMAKE_CURRENT_SOURCE_DIR}/${layer}")
  target_link_libraries(${layer}_tests PRIVATE headrace::${layer} headrace_test_support)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  include("${CMAKE_CURRENT_SOURCE_DIR}/${layer}/Extra.cmake" OPTIONAL)
endforeach()
