#include "emu/memory/memory.hpp"

#include <unistd.h>

#include <algorithm>

namespace doppel::emu {
namespace {

// A spare page at the end keeps an access that starts at 0xFFFFFFFF inside the reservation.
constexpr std::size_t space_size = (std::size_t{1} << 32) + page_size;

// Watching a page again costs about as much as comparing it this many times.
constexpr std::uint32_t idle_limit = 64;

int make_file() {
  const int file = ::memfd_create("doppel-guest", MFD_CLOEXEC);
  if (file < 0 || ::ftruncate(file, space_size) != 0) {
    fail("cannot make the guest's memory: {}", std::strerror(errno));
  }
  return file;
}

constexpr std::uint32_t stripe_size = 256;

/// A bit for each stripe of a page in which the two copies differ.
__attribute__((target_clones("avx512f", "avx2", "default"))) std::uint32_t differing_stripes(
    const std::uint8_t* now, const std::uint8_t* start) {
  using Vector = std::uint64_t __attribute__((vector_size(64), may_alias));
  const auto* left = reinterpret_cast<const Vector*>(now);
  const auto* right = reinterpret_cast<const Vector*>(start);
  std::uint32_t stripes = 0;
#pragma GCC unroll 16
  for (std::uint32_t stripe = 0; stripe < page_size / stripe_size; ++stripe) {
    const Vector difference =
        (left[0] ^ right[0]) | (left[1] ^ right[1]) | (left[2] ^ right[2]) | (left[3] ^ right[3]);
    const auto half = __builtin_shufflevector(difference, difference, 0, 1, 2, 3) |
                      __builtin_shufflevector(difference, difference, 4, 5, 6, 7);
    const auto quarter =
        __builtin_shufflevector(half, half, 0, 1) | __builtin_shufflevector(half, half, 2, 3);
    stripes |= static_cast<std::uint32_t>((quarter[0] | quarter[1]) != 0) << stripe;
    left += 4;
    right += 4;
  }
  return stripes;
}

/// Calls `visit(address, size)` for the part of a range in each page.
template <class Visit>
void for_each_page(Address address, std::uint32_t size, Visit visit) {
  while (size > 0) {
    const std::uint32_t part = std::min(size, page_size - address.value % page_size);
    visit(address, part);
    address = address + part;
    size -= part;
  }
}

}  // namespace

Memory::Memory()
    : file_(make_file()),
      open_(space_size, PROT_READ | PROT_WRITE, file_),
      guarded_(space_size, PROT_NONE, file_),
      start_(space_size, PROT_READ | PROT_WRITE),
      pages_(space_size / page_size, PROT_READ | PROT_WRITE) {}

Memory::~Memory() { ::close(file_); }

void Memory::protect(Address page, std::uint32_t size, std::uint8_t rights) const {
  const int protection = ((rights & readable) != 0 ? PROT_READ : PROT_NONE) |
                         ((rights & (watched | scratch)) != 0 ? PROT_WRITE : PROT_NONE);
  if (::mprotect(guarded_.data() + page.value, size, protection) != 0) {
    fail("cannot protect guest memory: {}", std::strerror(errno));
  }
}

void Memory::map(AddressRange range, std::uint8_t rights) {
  const Address first = page_of(range.begin);
  const std::uint32_t size = round_up(range.end - first, page_size);
  protect(first, size, rights);
  for_each_page(first, size, [&](Address page, std::uint32_t) {
    std::uint8_t& current = pages_.data()[page.value / page_size];
    current |= rights;
    if (((current ^ rights) & (readable | watched)) != 0) protect(page, page_size, current);
  });
}

void Memory::report_first_use(AddressRange range) {
  for_each_page(range.begin, range.size(), [&](Address part, std::uint32_t) {
    pages_.data()[part.value / page_size] |= unused;
  });
}

bool Memory::is_readable(Address address, std::uint32_t size) const {
  for (std::uint64_t at = address.value; at < std::uint64_t{address.value} + size;
       at = (at / page_size + 1) * page_size) {
    if ((pages_.data()[at / page_size] & readable) == 0) return false;
  }
  return true;
}

std::span<const std::uint8_t> Memory::for_reading(Address address, std::uint32_t size) const {
  if (!is_readable(address, size)) throw BadAccess{address};
  for_each_page(address, size, [&](Address part, std::uint32_t) { note_use(part); });
  if (supplier != nullptr) supplier->supply({address, address + size}, false);
  return {at(address), size};
}

std::span<std::uint8_t> Memory::for_writing(Address address, std::uint32_t size) {
  for_each_page(address, size, [&](Address part, std::uint32_t) {
    if (!watch(part)) throw BadAccess{part};
    note_use(part);
  });
  if (supplier != nullptr) supplier->supply({address, address + size}, true);
  return {at(address), size};
}

bool Memory::watch(Address address) {
  if (allows_writes(address)) return true;
  const Address page = page_of(address);
  std::uint8_t& rights = pages_.data()[page.value / page_size];
  if ((rights & writable) == 0) return false;
  rights |= watched;
  protect(page, page_size, rights);
  std::memcpy(start_.data() + page.value, at(page), page_size);
  watched_.insert(std::ranges::upper_bound(watched_, page, {}, &WatchedPage::page), {page});
  return true;
}

void Memory::keep_start_of_pages(Address address, std::uint32_t size) {
  for_each_page(address, size, [&](Address part, std::uint32_t length) {
    if ((rights(part) & watched) != 0) std::memcpy(start_.data() + part.value, at(part), length);
  });
}

void Memory::restore(Changes& changes) {
  bool any_idle = false;
  for (WatchedPage& entry : watched_) {
    std::uint8_t* now = at(entry.page);
    const std::uint8_t* start = start_.data() + entry.page.value;
    std::uint32_t stripes = differing_stripes(now, start);
    entry.idle_runs = stripes == 0 ? entry.idle_runs + 1 : 0;
    any_idle |= entry.idle_runs > idle_limit;
    for (; stripes != 0; stripes &= stripes - 1) {
      const auto first = static_cast<std::uint32_t>(std::countr_zero(stripes)) * stripe_size;
      for (std::uint32_t line = first; line < first + stripe_size; line += ChangedLine::size) {
        if (std::memcmp(now + line, start + line, ChangedLine::size) == 0) continue;
        ChangedLine& change = changes.emplace_back();
        change.address = entry.page + line;
        std::memcpy(change.bytes.data(), now + line, ChangedLine::size);
        std::memcpy(now + line, start + line, ChangedLine::size);
      }
    }
  }
  if (!any_idle) return;
  ++generation_;
  std::erase_if(watched_, [&](const WatchedPage& entry) {
    if (entry.idle_runs <= idle_limit / 2) return false;
    std::uint8_t& rights = pages_.data()[entry.page.value / page_size];
    rights &= static_cast<std::uint8_t>(~watched);
    protect(entry.page, page_size, rights);
    return true;
  });
}

void Memory::log_changes(AddressRange range, std::vector<std::uint8_t>& log) const {
  for_each_page(range.begin, range.size(), [&](Address part, std::uint32_t length) {
    if ((rights(part) & watched) == 0) return;
    const Address page = page_of(part);
    std::uint32_t stripes = differing_stripes(at(page), start_.data() + page.value);
    for (; stripes != 0; stripes &= stripes - 1) {
      const Address first =
          page + static_cast<std::uint32_t>(std::countr_zero(stripes)) * stripe_size;
      for (Address word = first; word < first + stripe_size; word = word + 8) {
        if (std::memcmp(at(word), start_.data() + word.value, 8) == 0) continue;
        std::array<std::uint8_t, 8 * 5> entries;
        std::uint8_t* end = entries.data();
        for (Address byte = word; byte < word + 8; byte = byte + 1) {
          std::memcpy(end, &byte, 4);
          end[4] = *at(byte);
          end += byte - part < length && *at(byte) != start_.data()[byte.value] ? 5 : 0;
        }
        log.insert(log.end(), entries.data(), end);
      }
    }
  });
}

}  // namespace doppel::emu
