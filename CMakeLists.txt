cmake_minimum_required(VERSION 3.22)
project(infobound LANGUAGES CXX)

option(INFOBOUND_OPENMP "Use OpenMP where the compiler has it" ON)
option(INFOBOUND_WERROR "Treat compiler warnings as errors" OFF)
option(INFOBOUND_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(INFOBOUND_EIGEN_DIR "" CACHE PATH "A folder that holds Eigen/Core, in place of the vendored copy")
set(INFOBOUND_INSTRUCTION_SETS "" CACHE STRING "Some of baseline;avx2;avx512 (default: all that the target has)")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "infobound uses vector extensions, so it needs GCC 11+ or Clang 14+.")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
if(INFOBOUND_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()

set(eigen_dir "${INFOBOUND_EIGEN_DIR}")
if(NOT eigen_dir)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('eigency').locate_file('eigency/eigen'))"
    OUTPUT_VARIABLE eigen_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${eigen_dir}" eigen_dir)
endif()
file(GLOB eigen_licences "${eigen_dir}/COPYING.*")
install(FILES ${eigen_licences} DESTINATION infobound/_core/licences/eigen)
file(GLOB pybind11_licence "${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE")
install(FILES ${pybind11_licence} DESTINATION infobound/_core/licences/pybind11)
# A repaired wheel carries its OpenMP library, whose licence only the builder can find.
install(FILES $ENV{INFOBOUND_OPENMP_LICENCES} DESTINATION infobound/_core/licences/openmp)

set(instruction_sets ${INFOBOUND_INSTRUCTION_SETS})
if(NOT instruction_sets)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
  set(instruction_sets baseline)
  if(targets_x86_64)
    list(APPEND instruction_sets avx2 avx512)
  endif()
endif()
set(avx2_flags -mavx2 -mfma -mbmi -mbmi2)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  # It warns about its own AVX-512 header. The other builds check the same code for these faults.
  list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
endif()

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${INFOBOUND_WERROR}>:-Werror>)

if(INFOBOUND_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

python_add_library(cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
install(TARGETS cpu DESTINATION infobound/_core)

# One module for each instruction set, so that code built with different flags never meets.
file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu\\.cpp$")
# Compiled apart, the bindings would each instantiate pybind11, which is half of the build's time.
file(GLOB bindings cpp/bindings/*.cpp)
list(FILTER bindings EXCLUDE REGEX "/cpu\\.cpp$")
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)
foreach(name IN LISTS instruction_sets)
  python_add_library(${name} MODULE WITH_SOABI ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${name} PRIVATE <algorithm> <functional> <memory> cpp/lanes/pack.hpp)
  target_include_directories(${name} PRIVATE cpp)
  target_include_directories(${name} SYSTEM PRIVATE "${eigen_dir}")
  target_compile_definitions(${name} PRIVATE INFOBOUND_MODULE=${name} EIGEN_DONT_PARALLELIZE)
  target_compile_options(${name} PRIVATE ${${name}_flags} -ffp-contract=off -fno-math-errno -Wno-psabi)
  target_link_libraries(${name} PRIVATE pybind11::headers $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
  install(TARGETS ${name} DESTINATION infobound/_core)
endforeach()
