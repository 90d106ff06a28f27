if(STRIDECHECK_TESTS)
  foreach(suite IN ITEMS command report)
    add_test(NAME python.${suite}
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_${suite}.py)
    set_tests_properties(python.${suite} PROPERTIES LABELS python ENVIRONMENT STRIDECHECK_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()
