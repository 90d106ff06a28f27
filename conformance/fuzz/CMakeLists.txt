stridecheck_library(fuzz SOURCES properties.cpp PUBLIC stridecheck::judge)
stridecheck_test(properties_test LABEL unit SOURCES properties_test.cpp LINK stridecheck::fuzz)

# Only scripts/fuzz can link this, but it is compiled and linted everywhere.
add_library(fuzz_main OBJECT fuzz_main.cpp)
target_link_libraries(fuzz_main PUBLIC stridecheck::fuzz)
if(STRIDECHECK_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_main -fsanitize=fuzzer)
endif()
