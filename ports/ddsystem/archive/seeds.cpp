#include "ports/ddsystem/archive/seeds.hpp"

#include <fmt/ranges.h>

#include "emu/support/files.hpp"
#include "ports/ddsystem/limits.hpp"
#include "ports/ddsystem/script.hpp"

namespace ddsystem {
namespace {

std::string buffer_line(std::string_view name, std::span<const std::uint8_t> bytes) {
  if (bytes.empty()) return fmt::format("{}[] = \"\"\n", name);
  return fmt::format("{}[] = hex {:02x}\n", name, fmt::join(bytes, ""));
}

/// The format is written here, in its first version, so that the tool needs no emulator.
void save(const std::filesystem::path& corpus, std::string_view routine, std::string_view lines) {
  const std::string text = fmt::format("doppel case 1\nroutine = {}\n{}end\n", routine, lines);
  doppel::replace_file(corpus / routine / (doppel::sha256(text).substr(0, 16) + ".case"), text);
}

}  // namespace

std::size_t write_seeds(std::span<const Entry> entries, const std::filesystem::path& corpus) {
  for (const Entry& entry : entries) unpack(entry);  // Finds damage before anything is written.
  std::size_t count = 0;
  for (const Entry& entry : entries) {
    if (entry.plain_size > limits::plain) continue;
    if (entry.is_packed && entry.data.size() <= limits::packed) {
      const std::vector<std::uint8_t> room(entry.plain_size, 0xCC);
      save(corpus, "ddsystem.decompress",
           buffer_line("plain", room) + buffer_line("packed", entry.data));
      ++count;
    }
    const std::vector<std::uint8_t> content = unpack(entry);
    if (is_script(content) && content.size() <= limits::script) {
      save(corpus, "ddsystem.decrypt", buffer_line("data", content));
      ++count;
    }
  }
  return count;
}

}  // namespace ddsystem
