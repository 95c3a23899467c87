language: c++
# The pinned libraries need glibc 2.34.
base_os_version: ubuntu-24-04
