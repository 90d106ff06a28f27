# stridecheck_add_plugin(<name> SOURCES <file>... [LINK <target>...] [ARGS <option of check>...])
#
# Builds a plugin, and registers the test <name>, which checks it. With .cu sources, <name>_emulated and
# <name>_harsh run on the emulator, and <name> exists if the project has enabled CUDA, and is skipped
# where there is no GPU.
function(stridecheck_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;ARGS")
  stridecheck_emulated_sources(emulated ${arg_SOURCES})
  set(targets "")
  if(NOT arg_SOURCES MATCHES "\\.cu(;|$)" OR CMAKE_CUDA_COMPILER_LOADED)
    add_library(${name} MODULE ${arg_SOURCES})
    list(APPEND targets ${name})
  endif()
  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    add_library(${name}_emulated MODULE ${emulated})
    target_link_libraries(${name}_emulated PRIVATE stridecheck::emulator)
    list(APPEND targets ${name}_emulated)
  endif()
  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE stridecheck::plugin ${arg_LINK})
    target_compile_features(${target} PRIVATE cxx_std_17)
    add_test(NAME ${target} COMMAND stridecheck::stridecheck check --backend $<TARGET_FILE:${target}> ${arg_ARGS})
    # Only our own refusal to load starts the output like this.
    set_tests_properties(${target} PROPERTIES SKIP_REGULAR_EXPRESSION "^stridecheck: backend [^\n]*: there is no usable GPU ")
  endforeach()
  if(TARGET ${name}_emulated)
    add_test(NAME ${name}_harsh
      COMMAND stridecheck::stridecheck check --backend $<TARGET_FILE:${name}_emulated> ${arg_ARGS})
    set_tests_properties(${name}_harsh PROPERTIES ENVIRONMENT STRIDECHECK_EMULATOR=harsh)
  endif()
endfunction()
