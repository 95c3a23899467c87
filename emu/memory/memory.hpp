#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "emu/memory/arena.hpp"
#include "emu/memory/heap_ledger.hpp"
#include "emu/memory/mapping.hpp"
#include "emu/support/bytes.hpp"

namespace doppel::emu {

/// An aligned piece of memory that differs from the starting state, with its new content.
struct ChangedLine {
  static constexpr std::uint32_t size = 32;

  Address address;
  std::array<std::uint8_t, size> bytes;

  bool operator==(const ChangedLine& other) const {
    return std::memcmp(this, &other, sizeof other) == 0;
  }
};

/// In address order.
using Changes = std::vector<ChangedLine>;

/// Thrown by checked accesses, on behalf of guest code that passed a bad pointer.
struct BadAccess {
  Address address;
};

/// Brings memory into being at the moment that it is used. Only a traced machine and the checked
/// accesses ask it.
class Supplier {
 public:
  virtual ~Supplier() = default;
  /// Called just before the access. It must not throw.
  virtual void supply(AddressRange range, bool is_write) = 0;
};

/// The guest's address space, with a starting state to which it returns after every run.
///
/// A page is *watched* from the first write to it, by the emulator or by native code, and only
/// watched pages are compared and restored. The cost of a run therefore follows what the code
/// writes, not how much is mapped. A forked child must make its own Memory.
class Memory {
 public:
  enum Rights : std::uint8_t {
    readable = 1,
    writable = 2,
    executable = 4,
    scratch = 8,  ///< Writable, but neither compared nor restored.
  };

  Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Adds `rights` to the pages that `range` touches. New pages hold zeros.
  void map(AddressRange range, std::uint8_t rights);
  [[nodiscard]] std::uint8_t rights(Address address) const {
    return pages_.data()[address.value / page_size];
  }

  /// Unchecked and unwatched: for reading, and for writing to scratch pages.
  [[nodiscard]] std::uint8_t* at(Address address) const { return open_.data() + address.value; }
  template <class T>
  [[nodiscard]] T read(Address address) const {
    T value;
    std::memcpy(&value, at(address), sizeof value);
    return value;
  }
  template <class T>
  void write_scratch(Address address, T value) const {
    std::memcpy(at(address), &value, sizeof value);
  }

  [[nodiscard]] bool is_readable(Address address, std::uint32_t size) const;
  /// Accesses as the guest would make them. They throw BadAccess.
  [[nodiscard]] std::span<const std::uint8_t> for_reading(Address address,
                                                          std::uint32_t size) const;
  std::span<std::uint8_t> for_writing(Address address, std::uint32_t size);

  /// The same memory for native code, which faults wherever the guest would and on the first
  /// write to a page. Its fault handler calls `watch`.
  [[nodiscard]] std::uintptr_t guarded_base() const {
    return reinterpret_cast<std::uintptr_t>(guarded_.data());
  }
  /// Allows writes to the page of `address`. False if it is not writable.
  bool watch(Address address);
  [[nodiscard]] bool allows_writes(Address address) const {
    return (rights(address) & (watched | scratch)) != 0;
  }
  /// Changes whenever a page stops being watched, so that a CPU can forget its permissions.
  [[nodiscard]] std::uint32_t generation() const { return generation_; }

  /// `set`, for many calls in a row: it holds what they would each have to load again.
  [[nodiscard]] auto setter() {
    return [this, base = at({}), any_watched = !watched_.empty()](
               Address address, const void* bytes, std::uint32_t size)
               __attribute__((always_inline)) {
                 copy_bytes(base + address.value, bytes, size);
                 if (any_watched) keep_start(address, size);
               };
  }
  /// Changes the starting state. Call it between runs.
  void set(Address address, const void* bytes, std::uint32_t size) {
    setter()(address, bytes, size);
  }
  void fill(AddressRange range, std::uint8_t byte) {
    std::memset(at(range.begin), byte, range.size());
    keep_start(range.begin, range.size());
  }

  /// Lists what differs from the starting state, and returns to it.
  void take_changes(Changes& changes) {
    changes.clear();
    if (!watched_.empty()) restore(changes);
  }
  /// Appends, for each byte in `range` that differs from the starting state, its address and value.
  void log_changes(AddressRange range, std::vector<std::uint8_t>& log) const;

  /// Has the first access by guest code to each page of `range` listed in `first_used`.
  void report_first_use(AddressRange range);
  void note_use(Address address) const {
    std::uint8_t& flags = pages_.data()[address.value / page_size];
    if ((flags & unused) == 0) [[likely]]
      return;
    flags ^= unused;
    first_used.push_back(page_of(address));
  }

  mutable std::vector<Address> first_used;
  HeapLedger heap;
  Supplier* supplier = nullptr;

 private:
  static constexpr std::uint8_t watched = 16;
  static constexpr std::uint8_t unused = 32;
  struct WatchedPage {
    Address page;
    std::uint32_t idle_runs = 0;
  };

  [[gnu::always_inline]] void keep_start(Address address, std::uint32_t size) {
    const bool in_one_page = address.value % page_size + size <= page_size;
    if (!in_one_page) return keep_start_of_pages(address, size);
    if ((rights(address) & watched) != 0)
      copy_bytes(start_.data() + address.value, at(address), size);
  }
  void keep_start_of_pages(Address address, std::uint32_t size);
  void restore(Changes& changes);
  void protect(Address page, std::uint32_t size, std::uint8_t rights) const;

  int file_;
  Mapping open_;
  Mapping guarded_;
  Mapping start_;  ///< The starting state of the watched pages.
  Mapping pages_;  ///< Rights, a byte a page.
  std::vector<WatchedPage> watched_;
  std::uint32_t generation_ = 0;
};

}  // namespace doppel::emu
