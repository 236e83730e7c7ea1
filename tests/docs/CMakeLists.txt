add_test(NAME manual COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
set_tests_properties(manual PROPERTIES COST 60 ENVIRONMENT
  "SPARTILE_COMMAND=$<TARGET_FILE:spartile_cli>;SPARTILE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
