#include "harness/store/corpus_owner.hpp"

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/recording.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view owner_header = "doppel binary 1 ";

/// The SHA-256 that the folder's own files give; empty if they give none.
std::string stated_owner(const Subject& subject, const fs::path& file) {
  if (fs::exists(file)) {
    const std::string text = read_file(file, 4096);
    const std::size_t start = text.find(owner_header);
    if (start == std::string::npos)
      fail("{} is damaged, or is from a newer doppel; delete it", file.string());
    return std::string(trim(std::string_view(text).substr(start + owner_header.size())));
  }
  if (!fs::exists(subject.recording_path())) return {};
  try {
    return parse_recording_header(read_recording(subject.recording_path()), "").sha256;
  } catch (const Error&) {
    return {};  // Recording again is the cure for a damaged recording.
  }
}

}  // namespace

void claim_corpus(const Subject& subject, const fs::path& usual_binary, bool replace) {
  if (!subject.image) return;
  const fs::path file = subject.corpus / ".binary";
  const std::string& given = subject.image->sha256;
  const std::string stated = replace ? "" : stated_owner(subject, file);
  std::string owner = stated;
  // A pinned hash has already refused every other file.
  if (owner.empty() && !replace && subject.original.sha256.empty() && !usual_binary.empty() &&
      !saved_cases(subject.corpus).empty()) {
    owner = sha256(read_file(usual_binary, emu::Image::size_limit));
  }
  if (!owner.empty() && owner != given) {
    fail(
        "{} was made with a binary whose SHA-256 is {}, and {} has {}; give this one a --corpus of "
        "its own, or add --replace-binary",
        subject.corpus.string(), printable(owner), subject.image->name, given);
  }
  if (stated != given) write_file(file, fmt::format("{}{}\n", owner_header, given));
}

}  // namespace doppel
