# Shared, so that a plugin's kernels and cuda-sim's memory meet in one emulator.
add_library(stridecheck_emulator SHARED
  approximations.cpp block.cpp driver.cpp fiber.cpp global_memory.cpp gpu.cpp grid.cpp guarded_pages.cpp machine.cpp
  runtime.cpp settings.cpp shared_arena.cpp short_float.cpp)
add_library(stridecheck::emulator ALIAS stridecheck_emulator)
set_target_properties(stridecheck_emulator PROPERTIES EXPORT_NAME emulator LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(stridecheck_emulator PRIVATE Boost::context $<BUILD_INTERFACE:stridecheck::plugin>)
add_dependencies(tools stridecheck_emulator)
# Ours must be found before a toolkit's headers of the same names.
target_include_directories(stridecheck_emulator BEFORE PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(stridecheck_emulator PUBLIC cxx_std_20)
# The emulator jumps from a fiber's stack to the main one, which this would take for an attack.
target_compile_options(stridecheck_emulator PRIVATE -U_FORTIFY_SOURCE)

# Kernels cast pointers freely. A misaligned access, which a CPU would allow, is made to trap.
target_compile_options(stridecheck_emulator INTERFACE -fno-strict-aliasing -Wno-unknown-pragmas)
if(NOT STRIDECHECK_SANITIZE MATCHES undefined)
  target_compile_options(stridecheck_emulator INTERFACE -fsanitize=alignment -fsanitize-undefined-trap-on-error)
endif()
