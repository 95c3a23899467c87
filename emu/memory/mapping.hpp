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
  Mapping(std::size_t size, int protection)
      : size_(size),
        start_(map(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1)),
        data_(start_) {}
  /// A view of a file. AMD's first-level caches tell lines apart by address bits 12 to 27, and miss
  /// whenever a line is used through another view, unless the views agree in those bits.
  Mapping(std::size_t size, int protection, int file) : Mapping(size + view_alignment, PROT_NONE) {
    data_ += -reinterpret_cast<std::uintptr_t>(start_) % view_alignment;
    map(data_, size, protection, MAP_SHARED | MAP_FIXED, file);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { ::munmap(start_, size_); }

  [[nodiscard]] std::uint8_t* data() const { return data_; }

 private:
  static constexpr std::size_t view_alignment = std::size_t{1} << 28;

  static std::uint8_t* map(void* at, std::size_t size, int protection, int flags, int file) {
    void* start = ::mmap(at, size, protection, flags | MAP_NORESERVE, file, 0);
    if (start == MAP_FAILED) {
      fail("cannot reserve address space for the guest ({}); lift `ulimit -v` if it is set",
           std::strerror(errno));
    }
    return static_cast<std::uint8_t*>(start);
  }

  std::size_t size_;
  std::uint8_t* start_;
  std::uint8_t* data_;
};

}  // namespace doppel::emu
