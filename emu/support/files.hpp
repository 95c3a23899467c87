#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace doppel {

/// The whole of a regular file. Throws Error if it is missing, unreadable or over `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::uint64_t limit);

/// Writes a file so that it appears whole or not at all, even if the process is killed or the disk
/// is full. Makes its folder, and keeps the permissions of a file that is there. A symbolic link, a
/// pipe or a device is written through. Throws Error with the system's reason, or if the file is an
/// input.
void write_file(const std::filesystem::path& path, std::string_view content);

/// The same for a name that the user did not choose: whatever has that name is replaced.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// Makes those two refuse this file from now on, under any of its names.
void protect_input(const std::filesystem::path& path);

/// Writes to an open file descriptor. False, with the reason in `errno`, if it could not.
bool write_all(int file, std::string_view content);

/// SHA-256, as 64 lower-case hex digits.
std::string sha256(std::string_view content);

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::uint8_t> as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

}  // namespace doppel
