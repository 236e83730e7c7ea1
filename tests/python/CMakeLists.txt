if(NOT SPARTILE_PYTHON)
  spartile_skipped_test(python/all "SPARTILE_PYTHON is off")
  return()
elseif(NOT TARGET spartile_python)
  spartile_missing_dependency(dependencies/nanobind nanobind)
  return()
endif()

set(package PYTHONPATH=${PROJECT_BINARY_DIR}/python)
file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/(.*)_test.py" "python/\\1" name ${file})
  spartile_command_test(${name}
    COMMAND ${SPARTILE_VENV}/bin/python -m pytest -rfEs ${file}
    ENVIRONMENT ${package} PROPERTIES COST 20)
endforeach()

if(SPARTILE_INSTALL AND PROJECT_IS_TOP_LEVEL)
  spartile_command_test(docs/tutorial FULL
    COMMAND ${PROJECT_SOURCE_DIR}/tests/docs/tutorial.sh ${PROJECT_BINARY_DIR}
    ENVIRONMENT ${package} PROPERTIES COST 60)
endif()

# One test, since PyTorch takes seconds to import. Set-up leaves it uncompiled, so the little of it
# that is used must be cached.
spartile_command_test(pytorch/all FULL
  COMMAND ${PROJECT_SOURCE_DIR}/.deps/torch/bin/python -m pytest -rfEs ${PROJECT_SOURCE_DIR}/tests/pytorch
  ENVIRONMENT ${package} PYTHONDONTWRITEBYTECODE=
  PROPERTIES COST 100 TIMEOUT 2400 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
