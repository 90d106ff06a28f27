# Builds what `stridecheck` needs at run time, without the tests.
add_custom_target(tools)

# Lets `target` include this folder as "stridecheck/<folder>/...". Each target has an include
# directory of its own, so that code cannot include a component that it does not link.
function(stridecheck_expose_folder target scope)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  get_filename_component(parent ${root}/stridecheck/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/stridecheck/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# A component: the static library stridecheck::<name>.
function(stridecheck_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(stridecheck_${name} STATIC ${arg_SOURCES})
  add_library(stridecheck::${name} ALIAS stridecheck_${name})
  target_link_libraries(stridecheck_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  stridecheck_expose_folder(stridecheck_${name} PUBLIC)
endfunction()

# A backend: <name>.so, which exports its entry points and nothing else. One that is FOR_TESTS is
# not among the built-in names.
function(stridecheck_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FOR_TESTS" "" "SOURCES;LINK")
  set(target ${name}_backend)
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/backend.map)
  stridecheck_expose_folder(${target} PRIVATE)
  set(directory ${STRIDECHECK_MODULE_DIR})
  if(arg_FOR_TESTS)
    string(APPEND directory /tests)
  else()
    add_dependencies(tools ${target})
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${directory})
endfunction()

# A GoogleTest program, each of whose cases becomes a test with this label. Tests that are
# ON_REQUEST exist only when ctest's command line names the label.
function(stridecheck_test name)
  if(NOT STRIDECHECK_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_REQUEST" "LABEL" "SOURCES;LINK;NEEDS;PROPERTIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main)
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE STRIDECHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${arg_LABEL} ${arg_PROPERTIES})
  if(arg_ON_REQUEST)
    # ctest cannot leave a label out by default, so the script that lists these tests is wrapped.
    get_property(scripts DIRECTORY PROPERTY TEST_INCLUDE_FILES)
    list(POP_BACK scripts listing)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${name}_on_request.cmake)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/OnRequest.cmake.in ${wrapper} @ONLY)
    set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${scripts} ${wrapper})
  endif()
endfunction()
