if(NOT TARGET spartile_python)
  return()
endif()

# Those that need PyTorch are in tests/pytorch, which `make test-torch` runs.
add_test(NAME python COMMAND ${SPARTILE_VENV}/bin/python -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES COST 40 ENVIRONMENT
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python;SPARTILE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
