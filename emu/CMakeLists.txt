# All that a port may depend on: headers only, no emulator.
add_library(doppel_guest INTERFACE)
add_library(doppel::guest ALIAS doppel_guest)
target_include_directories(doppel_guest INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(doppel_guest INTERFACE cxx_std_20)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(doppel_emu STATIC ${sources})
doppel_group_sources(doppel_emu)
target_include_directories(doppel_emu PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(doppel_emu PUBLIC cxx_std_23)
target_link_libraries(doppel_emu
  PUBLIC doppel_guest $<BUILD_INTERFACE:fmt::fmt> $<INSTALL_INTERFACE:doppel::bundled>
  PRIVATE "$<BUILD_INTERFACE:PkgConfig::doppel_unicorn;PkgConfig::doppel_capstone>"
          "$<BUILD_INTERFACE:LIEF::LIEF;OpenSSL::Crypto>" doppel::demangle)
