#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "emu/support/format.hpp"

namespace doppel::emu {

/// A reservation of host address space. Only the pages that are touched use memory.
class Mapping {
 public:
  Mapping(std::size_t size, int protection, int file = -1)
      : size_(size),
        data_(::mmap(nullptr, size, protection,
                     MAP_NORESERVE | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), file,
                     0)) {
    if (data_ == MAP_FAILED) {
      fail("cannot reserve address space for the guest ({}); lift `ulimit -v` if it is set",
           std::strerror(errno));
    }
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { ::munmap(data_, size_); }

  [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(data_); }

 private:
  std::size_t size_;
  void* data_;
};

}  // namespace doppel::emu
