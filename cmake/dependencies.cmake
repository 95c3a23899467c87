# The libraries that doppel links, from wherever they are installed.
find_package(PkgConfig REQUIRED)
# 2.1.2 is needed, and checked where it is included: its pkg-config file says 2.1.1.
pkg_check_modules(doppel_unicorn REQUIRED IMPORTED_TARGET GLOBAL unicorn>=2.1.1)
pkg_check_modules(doppel_capstone REQUIRED IMPORTED_TARGET GLOBAL capstone>=5)
find_package(LIEF 0.17 REQUIRED GLOBAL COMPONENTS SHARED)
find_package(Boost 1.84 REQUIRED CONFIG GLOBAL COMPONENTS context)
find_package(OpenSSL REQUIRED GLOBAL COMPONENTS Crypto)
find_package(fmt REQUIRED GLOBAL)
find_package(CLI11 REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(rapidcheck REQUIRED GLOBAL)
find_package(GTest REQUIRED CONFIG GLOBAL)
