# The scan's actor is tested here too.
target_link_libraries(io_tests PRIVATE headrace::operators)
