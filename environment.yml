# The pinned toolchain. ci/setup installs it into .toolchain/.
name: doppel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16.2.0
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - clang-tools=22.1.0
  - llvm-tools=22.1.0
  - llvmdev=22.1.0
  - lld=22.1.0
  - sysroot_linux-64=2.34
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  - nasm=2.16.03
  - actionlint=1.7.12
  - unicorn=2.1.2
  - liblief=0.17.6
  - libcapstone=5.0.9
  - libboost-devel=1.91.0
  - openssl=3.6.5
  - libiconv=1.18
  - fmt=12.2.0
  - cli11=2.7.2
  - nlohmann_json=3.12.0
  - gtest=1.18.0
