# An installed copy has the build tree's shape, and can be moved. The CPU peers stay out of it, since
# they run on this machine's CPU only.
include(CMakePackageConfigHelpers)

set(modules reference_backend cpu_backend cuda-sim_backend cuda_backend cublas_backend)
set_target_properties(stridecheck worker PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(stridecheck_api stridecheck_emulator PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(${modules} PROPERTIES INSTALL_RPATH $ORIGIN/..)
set_target_properties(cublas-sim_backend PROPERTIES INSTALL_RPATH $ORIGIN/../..)

install(TARGETS stridecheck stridecheck_emulator stridecheck_plugin EXPORT stridecheckTargets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS stridecheck_api LIBRARY DESTINATION lib)
install(TARGETS worker RUNTIME DESTINATION libexec)
install(TARGETS ${modules} LIBRARY DESTINATION lib/stridecheck)
install(TARGETS cublas-sim_backend LIBRARY DESTINATION lib/stridecheck/tests COMPONENT rehearsal EXCLUDE_FROM_ALL)
install(DIRECTORY conformance/regressions perf/workloads DESTINATION lib/stridecheck)
install(PROGRAMS scripts/run-python cmake/plot DESTINATION lib/stridecheck)
if(NOT SKBUILD)
  install(DIRECTORY python/stridecheck DESTINATION lib/stridecheck/python PATTERN __pycache__ EXCLUDE)
endif()

install(FILES core/plugin.h core/plugin.hpp core/plugin.cuh DESTINATION include/stridecheck/core)
install(DIRECTORY impl/cuda/sim/include/ DESTINATION include/stridecheck/emulator)
target_include_directories(stridecheck_plugin INTERFACE $<INSTALL_INTERFACE:include>)
target_include_directories(stridecheck_emulator BEFORE INTERFACE $<INSTALL_INTERFACE:include/stridecheck/emulator>)

# A wheel cannot carry the headers of fmt, which these need.
if(NOT SKBUILD)
  set_target_properties(stridecheck_tensor PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS stridecheck_tensor EXPORT stridecheckTargets LIBRARY DESTINATION lib)
  install(FILES impl/tensor/dlpack.hpp impl/tensor/eigen.hpp impl/tensor/make.hpp impl/tensor/ops.hpp impl/tensor/tensor.hpp
                impl/tensor/transformer.hpp
    DESTINATION include/stridecheck/impl/tensor)
  install(FILES core/attributes.hpp core/built_in_signatures.hpp core/dims.hpp core/dtype.hpp core/error.hpp core/inline_vector.hpp
                core/op.hpp core/op_id.hpp core/op_table.hpp core/shape_rules.hpp core/signature.hpp
                core/transformer_signatures.hpp core/view.hpp
    DESTINATION include/stridecheck/core)
endif()

# What a machine without our build's packages lacks. A wheel always has these, and scripts/gpu-run asks.
set(STRIDECHECK_SELF_CONTAINED OFF)
set(on_request COMPONENT dependencies EXCLUDE_FROM_ALL)
if(SKBUILD)
  set(STRIDECHECK_SELF_CONTAINED ON)
  set(on_request "")
endif()
foreach(library IN ITEMS benchmark::benchmark Boost::context fmt::fmt hwy::hwy)
  get_target_property(type ${library} TYPE)
  if(type STREQUAL SHARED_LIBRARY)
    get_target_property(file ${library} LOCATION)
    file(REAL_PATH ${file} file)
    install(FILES ${file} DESTINATION lib RENAME $<TARGET_SONAME_FILE_NAME:${library}> ${on_request})
  endif()
endforeach()
get_target_property(dlpack_folders dlpack::dlpack INTERFACE_INCLUDE_DIRECTORIES)
find_file(DLPACK_HEADER dlpack/dlpack.h HINTS ${dlpack_folders} REQUIRED)
install(FILES ${DLPACK_HEADER} DESTINATION include/stridecheck/dlpack ${on_request})
# Those, and what is compiled in or added by auditwheel. scripts/wheel makes sure that a wheel has them all.
foreach(package IN LISTS debian_packages ITEMS libgomp1)
  if(EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/licenses RENAME ${package} ${on_request})
  endif()
endforeach()

configure_file(cmake/stridecheckConfig.cmake.in stridecheckConfig.cmake @ONLY)
write_basic_package_version_file(stridecheckConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT stridecheckTargets NAMESPACE stridecheck:: DESTINATION lib/cmake/stridecheck)
install(FILES ${PROJECT_BINARY_DIR}/stridecheckConfig.cmake ${PROJECT_BINARY_DIR}/stridecheckConfigVersion.cmake
              cmake/AddPlugin.cmake cmake/EmulatedSources.cmake
  DESTINATION lib/cmake/stridecheck)
