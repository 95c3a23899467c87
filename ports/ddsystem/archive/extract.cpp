#include "ports/ddsystem/archive/extract.hpp"

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "ports/ddsystem/archive/file_names.hpp"
#include "ports/ddsystem/script.hpp"

namespace ddsystem {

namespace fs = std::filesystem;

std::vector<std::string> name_files(std::span<const Entry> entries) {
  FileNames names;
  std::vector<std::string> files;
  files.reserve(entries.size());
  for (const Entry& entry : entries) files.push_back(names.add(entry, suffix_for(unpack(entry))));
  return files;
}

void extract(std::span<const Entry> entries, const fs::path& folder, Existing existing) {
  const std::vector<std::string> files = name_files(entries);
  for (const std::string& file : files) {
    const fs::path path = folder / file;
    std::error_code ignored;  // Writing reports a folder that cannot be used.
    const fs::file_status status = fs::symlink_status(path, ignored);
    if (fs::is_directory(status)) doppel::fail("{} is a folder; move it away", path.string());
    if (fs::exists(status) && existing == Existing::refuse) {
      doppel::fail("{} already exists; choose another folder or pass --force", path.string());
    }
  }
  // Unpacking again keeps just one entry in memory.
  for (std::size_t index = 0; index < entries.size(); ++index) {
    std::vector<std::uint8_t> content = unpack(entries[index]);
    decrypt(content);
    doppel::replace_file(folder / files[index], doppel::as_text(content));
  }
}

}  // namespace ddsystem
