#include "harness/support/program.hpp"

#include <link.h>

#include "emu/support/words.hpp"

namespace doppel {

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool is_system_library(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return name.contains(".so") &&
         is_one_of(
             name.substr(0, name.find(".so")),
             "ld-linux* libc libm libdl librt libpthread libresolv libutil libstdc++ libgcc_s "
             "libubsan libasan libfmt libunicorn libcapstone libLIEF libcrypto libmbed* "
             "librapidcheck libiconv libgtest* libgmock*");
}

std::vector<LoadedFile> loaded_files() {
  std::vector<LoadedFile> files;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        static_cast<std::vector<LoadedFile>*>(found)->push_back({info->dlpi_name, info->dlpi_addr});
        return 0;
      },
      &files);
  files.front().path = program_path();
  // The kernel's own library has no file.
  std::erase_if(files, [](const LoadedFile& file) { return !std::filesystem::exists(file.path); });
  return files;
}

}  // namespace doppel
