/// Feeds the DDP archive reader any bytes. It may refuse them, but only with an Error.

#include <cstdlib>

#include "doppel/error.hpp"
#include "ports/ddsystem/archive/file_names.hpp"
#include "ports/ddsystem/script.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // With the right trailer added, inputs get past the first check.
  std::vector<std::uint8_t> archive(data, data + size);
  for (std::size_t shift = 0; shift < 32; shift += 8) {
    archive.push_back(static_cast<std::uint8_t>((size + 4) >> shift));
  }
  try {
    ddsystem::FileNames names;
    for (const ddsystem::Entry& entry : ddsystem::read_index(archive)) {
      if (entry.plain_size > 1 << 20) continue;  // Allowed, but slow.
      std::vector<std::uint8_t> content = ddsystem::unpack(entry);
      ddsystem::decrypt(content);
      const std::string name = names.add(entry, ddsystem::suffix_for(content));
      const bool is_safe = name[0] != '.' && !name.contains('/') && !name.contains('\0');
      if (!is_safe || name.size() > 255 || content.size() != entry.plain_size) std::abort();
    }
  } catch (const doppel::Error&) {
    return 0;
  }
  return 0;
}
