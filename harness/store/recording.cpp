#include "harness/store/recording.hpp"

#include "emu/support/format.hpp"

namespace doppel {

std::filesystem::path Recording::path_in(const std::filesystem::path& corpus_of_routine) {
  return corpus_of_routine / "recording.json";
}

Recording::Header Recording::read_header(const std::filesystem::path& path) {
  fail("{} is in a format that this program does not read", path.string());
}

std::unique_ptr<Recording> Recording::load(const std::filesystem::path& path, const Session&) {
  fail("{} is in a format that this program does not read", path.string());
}

}  // namespace doppel
