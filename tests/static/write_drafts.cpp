// Writes the drafts of the labelled functions, and of every export of a fixture, as one file.

#include <utility>

#include "emu/image/names.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/draft/draft.hpp"
#include "tests/static/labelled_functions.hpp"

int main(int count, char** arguments) {
  using namespace doppel;
  if (count != 5) fail("usage: write_drafts SAMPLES_FOLDER DLL MAP OUTPUT");
  std::string source(draft::preamble);
  emu::Image image;
  std::string declared;
  const auto add = [&](Address function) {
    const draft::Draft draft = draft::draft_of(image, emu::outline(image, function));
    if (std::exchange(declared, draft.original) != draft.original) source += draft.declaration;
    source += draft.code;
  };
  for (const LabelledFunction& function : development_functions) {
    if (image.name != function.file)
      image = emu::Image::load(std::filesystem::path(arguments[1]) / function.file);
    add(function.address);
  }
  image = emu::Image::load(arguments[2]);
  emu::load_names(image, arguments[3]);
  for (const auto& [name, address] : image.exports) add(address);
  write_file(arguments[4], source);
}
