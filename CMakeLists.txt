# Every src/olmcore/**/_x.pyx is an extension. Each _x*_kernel.c beside it is compiled once for each
# CPU path, and _native/dispatch.h picks one at run time.
cmake_minimum_required(VERSION 3.20)
project(olmcore LANGUAGES C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

option(OLMCORE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(source_root "${PROJECT_SOURCE_DIR}/src")
set(native "${source_root}/olmcore/_native")
include_directories("${native}")

# Cython's wrappers are long and do little, so they are not worth the kernels' -O3.
set(wrapper_flags -O2)
if(OLMCORE_SANITIZE)
  # gcc leaves float-cast-overflow out of `undefined`, and such a cast differs between processors.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(-O1 -g1 ${sanitizers} -fno-sanitize-recover=all)
  add_link_options(${sanitizers})
  set(wrapper_flags -O0)
endif()

set(kernel_flags -Wall -Wextra -ffp-contract=fast -fno-math-errno)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # gcc would reorder these kernels' long sums until they no longer fit the registers.
  set(rbm "${source_root}/olmcore/rbm/_kernels")
  set_source_files_properties("${rbm}/_descend_panels_kernel.c" "${rbm}/_gibbs_kernel.c"
    PROPERTIES COMPILE_OPTIONS "-fno-tree-reassoc;-fno-tree-ter")
  set_source_files_properties("${rbm}/_descend_tiles_kernel.c" PROPERTIES COMPILE_OPTIONS -fno-tree-reassoc)
endif()

set(paths baseline)
set(baseline_flags -DOLM_BYTES=16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(APPEND paths avx2 avx512)
  set(x86_v3 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mprfchw)
  set(avx2_flags -DOLM_BYTES=32 ${x86_v3})
  set(avx512_flags -DOLM_BYTES=64 ${x86_v3} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_compile_definitions(OLM_HAS_X86_PATHS)
endif()

if(SKBUILD_STATE STREQUAL "editable")
  # 64-byte vectors from baseline instructions, so that any processor can test that width.
  list(APPEND paths wide)
  set(wide_flags -DOLM_BYTES=64 -O1 -Wno-psabi)
  add_compile_definitions(OLM_HAS_WIDE_PATH)
  file(WRITE "${PROJECT_BINARY_DIR}/olmcore.pth" "${source_root}\n")
  install(FILES "${PROJECT_BINARY_DIR}/olmcore.pth" DESTINATION .)
else()
  install(FILES Snakefile DESTINATION olmcore/_bundle OPTIONAL)
  install(DIRECTORY workflow config profiles resources DESTINATION olmcore/_bundle OPTIONAL)
endif()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${source_root}" "${source_root}/*.pyx")
file(GLOB_RECURSE cython_includes CONFIGURE_DEPENDS "${source_root}/*.pxi" "${source_root}/*.pxd")
file(GLOB_RECURSE c_sources CONFIGURE_DEPENDS "${source_root}/*.c" "${source_root}/*.h")

foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH package)
  cmake_path(GET module STEM name)
  string(REPLACE "/" "_" target "${package}${name}")
  set(folder "${source_root}/${package}")
  set(pyx "${source_root}/${module}")

  add_custom_command(
    OUTPUT "${target}.c"
    COMMAND Python::Interpreter -m cython -3 -I "${native}"
            -X boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False
            "${pyx}" -o "${target}.c"
    DEPENDS "${pyx}" ${cython_includes}
    VERBATIM)
  add_custom_command(
    OUTPUT "${target}_digest.c"
    COMMAND Python::Interpreter -I "${native}/digest.py" "${pyx}" "${target}_digest.c"
    DEPENDS "${pyx}" "${native}/digest.py" ${cython_includes} ${c_sources}
    VERBATIM)
  python_add_library(${target} MODULE WITH_SOABI "${target}.c" "${target}_digest.c")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}")
  target_include_directories(${target} PRIVATE "${folder}")
  target_compile_options(${target} PRIVATE ${wrapper_flags})
  target_link_libraries(${target} PRIVATE m Threads::Threads)

  file(GLOB kernels CONFIGURE_DEPENDS "${folder}/${name}*_kernel.c")
  if(kernels)
    foreach(path IN LISTS paths)
      add_library(${target}_${path} OBJECT ${kernels})
      target_compile_options(${target}_${path} PRIVATE
        ${kernel_flags} -DOLM_PATH=${path} ${${path}_flags})
      target_link_libraries(${target} PRIVATE ${target}_${path})
    endforeach()
  endif()

  if(SKBUILD_STATE STREQUAL "editable")
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  else()
    # Two packages may each have an extension of one name.
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
    install(TARGETS ${target} DESTINATION "${package}")
  endif()
endforeach()
