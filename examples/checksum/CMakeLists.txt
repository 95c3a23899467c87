cmake_minimum_required(VERSION 4.4)
project(checksum LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# An installed doppel; or, with -DDOPPEL_GIT_URL=..., one that is built along with this project.
if(DOPPEL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(doppel GIT_REPOSITORY ${DOPPEL_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(doppel)
else()
  find_package(doppel REQUIRED)
endif()

enable_testing()
doppel_add_suite(checksum_suite SOURCES adler32.cpp bindings.cpp)
