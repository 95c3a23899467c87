#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <ranges>

#include <csignal>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/cli/command.hpp"

namespace doppel::cli {

std::vector<std::unique_ptr<Command>>& commands() {
  static std::vector<std::unique_ptr<Command>> all;
  return all;
}

namespace {

constexpr int bad_usage = 2;

/// CLI11 would wrap a negative count, read 010 as octal and take an empty word for zero.
template <class T>
T parse_number(std::string_view name, std::string_view text) {
  T number{};
  const char* const end = text.end();
  if constexpr (std::is_floating_point_v<T>) {
    const auto result = std::from_chars(text.begin(), end, number);
    if (result == std::from_chars_result{end, {}} && std::isfinite(number) && number >= 0) {
      return number;
    }
    fail("{} takes a number that is not negative, not \"{}\"", name, printable(text));
  } else {
    const bool hex = text.starts_with("0x") || text.starts_with("0X");
    const auto result = std::from_chars(text.data() + (hex ? 2 : 0), end, number, hex ? 16 : 10);
    if (result == std::from_chars_result{end, {}}) return number;
    fail("{} takes a whole number from 0 to {}, not \"{}\"", name, std::numeric_limits<T>::max(),
         printable(text));
  }
}

void add_exe(Project& project, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) fail("--exe takes ORIGINAL=PATH, not \"{}\"", printable(text));
  const std::string name = text.substr(0, equals);
  const std::filesystem::path path = text.substr(equals + 1);
  const auto names = project.suite.originals | std::views::transform(&Original::name) |
                     std::ranges::to<std::vector>();
  if (!std::ranges::contains(names, name)) {
    fail("--exe: no original is named {}{}", printable(name),
         did_you_mean(name, names, fmt::format("; this suite has {}", fmt::join(names, ", "))));
  }
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    fail("--exe: cannot read {}: {}", path.string(), error ? error.message() : "it is not a file");
  }
  project.exes[name] = path;
}

class AppOptions final : public Options {
 public:
  AppOptions(CLI::App& app, Project& project) : app_(app), project_(project) {}

  void add(const char* name, Value value, const char* help) override { make(name, value, help); }
  void require(const char* name, Value value, const char* help) override {
    make(name, value, help)->required()->default_str("");
  }
  void add_recording() override {
    make("--recording", &project_.use_recording, "Use recordings, even with the binary");
  }

  void add_files() override {
    const auto add_all = [&project = project_](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) add_exe(project, text);
    };
    app_.add_option_function<std::vector<std::string>>("--exe", add_all,
                                                       "Use this file as the original's binary")
        ->type_name("ORIGINAL=PATH")
        ->allow_extra_args(false);
    make("--corpus", &project_.corpus, "The folder of saved cases and recordings");
  }

 private:
  CLI::Option* make(const char* name, Value value, const char* help) {
    return std::visit([&](auto* target) { return bind(name, *target, help); }, value);
  }
  CLI::Option* bind(const char* name, bool& flag, const char* help) {
    return app_.add_flag(name, flag, help);
  }
  CLI::Option* bind(const char* name, std::vector<std::string>& words, const char* help) {
    // An option takes one word each time it is given, so that it cannot swallow a routine's name.
    return app_.add_option(name, words, help)->allow_extra_args(name[0] != '-');
  }
  template <class T>
  CLI::Option* bind(const char* name, T& value, const char* help) {
    const auto set = [=, &value](const std::string& text) {
      if constexpr (std::is_arithmetic_v<T>) {
        value = parse_number<T>(name, text);
      } else {
        value = text;
      }
    };
    CLI::Option* option = app_.add_option_function<std::string>(name, set, help);
    if constexpr (std::is_arithmetic_v<T>) {
      return option->type_name("N")->default_str(value == T{} ? "" : fmt::to_string(value));
    } else {
      return option->type_name(std::is_same_v<T, std::string> ? "TEXT" : "PATH")
          ->default_str(std::string(value));
    }
  }

  CLI::App& app_;
  Project& project_;
};

/// The first word that `app` could not place, as an Error with a suggestion.
void refuse_leftovers(const CLI::App& app, const std::string& usage) {
  const std::vector<std::string> left = app.remaining();
  if (left.empty()) return;
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  const std::string word = left[0].substr(0, left[0].find('='));
  fail("`{}` does not take {}{}", usage, printable(left[0]),
       did_you_mean(word, known, fmt::format("; see `{} --help`", usage)));
}

int run(int count, char** words) {
  const std::string program = std::filesystem::path(count > 0 ? words[0] : "doppel").filename();
  CLI::App app("Checks C++ ports of x86 functions against the originals, bit for bit.", program);
  app.set_version_flag("--version", "doppel " DOPPEL_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      fmt::format("Example: {} check\n\nExit codes: 0 pass, 1 divergence, 2 bad usage or "
                  "bad input, 3 inconclusive.",
                  program));
  app.get_formatter()->enable_footer_formatting(false);

  Project project(registered_suite());
  std::ranges::sort(commands(), {},
                    [](const auto& each) { return std::string(each->about().name); });
  for (const auto& command : commands()) {
    const Command::About about = command->about();
    CLI::App* parser = app.add_subcommand(about.name, about.summary);
    parser->footer(fmt::format("Example: {} {}", program, about.example))->group("Commands");
    AppOptions options(*parser, project);
    command->declare(options);
  }

  std::string mistake;
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    mistake = error.what();
  }
  refuse_leftovers(app, program);
  for (const auto& command : commands()) {
    const CLI::App* parser = app.get_subcommand(command->about().name);
    if (parser->count() == 0) continue;
    const std::string usage = program + ' ' + parser->get_name();
    refuse_leftovers(*parser, usage);
    if (!mistake.empty()) fail("{}; see `{} --help`", mistake, usage);
    return command->run(project);
  }
  if (!mistake.empty()) fail("{}; see `{} --help`", mistake, program);
  fmt::print(stderr, "{}", app.help());
  return bad_usage;
}

}  // namespace
}  // namespace doppel::cli

int main(int count, char** words) {
  // A limit on the size of files is to be an error with a message, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int code = doppel::cli::run(count, words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      doppel::fail("cannot write the output");
    return code;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    fmt::print(stderr, "error: {}\n", error.what());
    return doppel::cli::bad_usage;
  }
}
