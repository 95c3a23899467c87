#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "harness/bind/project.hpp"
#include "harness/store/corpus_owner.hpp"

namespace doppel::cli {

/// Declares a command's options. It keeps CLI11, which is slow to compile, to one file.
class Options {
 public:
  using Value = std::variant<bool*, std::uint32_t*, std::uint64_t*, double*, std::string*,
                             std::filesystem::path*, std::vector<std::string>*>;

  virtual ~Options() = default;
  /// "--seed" is an option, or a flag for a bool; "IMAGE" is a positional argument. What `value`
  /// holds is the default.
  virtual void add(const char* name, Value value, const char* help) = 0;
  virtual void require(const char* name, Value value, const char* help) = 0;
  /// --exe ORIGINAL=PATH and --corpus DIR.
  virtual void add_files() = 0;
  /// --recording.
  virtual void add_recording() = 0;
};

class Command {
 public:
  struct About {
    const char* name;
    const char* summary;
    const char* example;  ///< Without the program's name.
  };

  virtual ~Command() = default;
  [[nodiscard]] virtual About about() const = 0;
  virtual void declare(Options& options) = 0;
  /// Returns the exit code. An Error that it throws is printed, and the code is 2.
  virtual int run(const Project& project) = 0;
};

/// For a command that changes corpora: its --replace-binary, and the check that this overrides.
class CorpusWriter {
 public:
  void declare(Options& options) {
    options.add("--replace-binary", &replace_, "Change a corpus that was made with another binary");
  }
  /// Throws Error if the corpus is another binary's.
  void claim(const Project& project, const Subject& subject) const {
    claim_corpus(subject, project.usual_path_of(subject.original), replace_);
  }

 private:
  bool replace_ = false;
};

/// Adds `T` to every suite: `const Registered<MyCommand> registered_mine;` in its own file.
template <class T>
struct Registered {
  Registered();
};

std::vector<std::unique_ptr<Command>>& commands();

template <class T>
Registered<T>::Registered() {
  commands().push_back(std::make_unique<T>());
}

}  // namespace doppel::cli
