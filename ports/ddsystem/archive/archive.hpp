#pragma once

/// Reads DDP2 and DDP3 archives. Damage of any kind is a doppel::Error.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ddsystem {

/// A few packed bytes can stand for gigabytes, so sizes are limited before anything is unpacked:
/// each entry to `max_entry_size`, and their sum to that plus `max_ratio` times the archive.
inline constexpr std::uint64_t max_entry_size = 256 << 20;
inline constexpr std::uint64_t max_ratio = 64;

/// The encoding of 8-bit names in the Japanese games, as iconv calls it.
inline constexpr const char* default_encoding = "CP932";

struct Entry {
  std::size_t number;  ///< Its place in the index, from 0.
  std::string name;    ///< In UTF-8, and not safe to use as a path. Empty in DDP2.
  std::uint32_t plain_size;
  bool is_packed;
  std::span<const std::uint8_t> data;  ///< As it lies in the archive.
};

/// The entries of `archive`, which they point into.
std::vector<Entry> read_index(std::span<const std::uint8_t> archive,
                              const std::string& encoding = default_encoding);

/// An entry's content, decompressed. A script is still encrypted.
std::vector<std::uint8_t> unpack(const Entry& entry);

}  // namespace ddsystem
