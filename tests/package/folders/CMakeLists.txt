# Two folders that each look for doppel: a port in C, and its suite.
cmake_minimum_required(VERSION 4.4)
project(folders LANGUAGES C CXX)
set(CMAKE_C_STANDARD 23)
enable_testing()
add_subdirectory(port)
add_subdirectory(suite)
