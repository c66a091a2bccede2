cmake_minimum_required(VERSION 3.24)
project(boxeval LANGUAGES CXX)

option(BOXEVAL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(Threads REQUIRED)

function(find_python_folder variable package)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

find_python_folder(nanobind_folder nanobind)
find_python_folder(simdjson_folder simdjson)
find_package(nanobind CONFIG REQUIRED PATHS "${nanobind_folder}/cmake" NO_DEFAULT_PATH)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "MSVC lacks vector extensions. Install Visual Studio's Clang tools.")
elseif(MSVC)
  set(gnu "/clang:") # How clang-cl takes the options that cl.exe lacks.
  add_compile_options(/utf-8)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX)
endif()
if(MINGW)
  # GCC does not align the stack for AVX on Windows. Its own libraries would have to be shipped.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
  add_link_options(-static)
endif()

# Fused multiply-adds would make the last bit depend on the CPU.
add_compile_options(${gnu}-ffp-contract=off ${gnu}-fno-trapping-math)
if(BOXEVAL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -D_GLIBCXX_ASSERTIONS -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_compile_options(-msse4.2 -mpopcnt)
  add_compile_definitions(BOXEVAL_X86)
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mbmi -mbmi2)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
endif()

add_library(simdjson OBJECT "${simdjson_folder}/simdjson.cpp")
target_include_directories(simdjson SYSTEM PUBLIC "${simdjson_folder}")

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE cpp)
target_compile_options(_core PRIVATE ${gnu}-Wall -Wextra)
target_link_libraries(_core PRIVATE Python::NumPy Threads::Threads simdjson)

foreach(name IN LISTS instruction_sets)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp)
  target_compile_definitions(kernels_${name} PRIVATE BOXEVAL_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE ${gnu}-Wall -Wextra ${${name}_flags})
  target_link_libraries(_core PRIVATE kernels_${name})
endforeach()

install(TARGETS _core LIBRARY DESTINATION boxeval)
