#include "emu/analysis/scan.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "emu/analysis/reach.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/image_options.hpp"

namespace doppel::cli {
namespace {

using emu::Fact;
using Json = nlohmann::ordered_json;

struct Question {
  std::string_view verb;
  std::string subject;
  emu::Answer answer;
};

std::string_view word_for(emu::Answer::Kind kind) {
  constexpr std::array words{"yes", "no", "uncertain"};
  return words[static_cast<std::size_t>(kind)];
}

std::string describe(const Fact& fact) {
  if (fact.kind == Fact::Kind::string) return fmt::format("{:?}", fact.text);
  if (fact.size == 0) return fact.text;
  return fmt::format("{}, {} byte{}{}", fact.text, fact.size, fact.size == 1 ? "" : "s",
                     fact.indexed ? ", indexed" : "");
}

void print_facts(const std::vector<Fact>& facts) {
  constexpr std::array headings{"Calls",           "Imports", "Globals read", "Globals written",
                                "Addresses taken", "Strings", "Exits",        "Not followed"};
  for (std::size_t kind = 0; kind < headings.size(); ++kind) {
    std::vector<std::string> order;
    std::map<std::string, std::vector<Address>> sites;
    for (const Fact& fact : facts) {
      if (static_cast<std::size_t>(fact.kind) != kind) continue;
      std::vector<Address>& known = sites[describe(fact)];
      if (known.empty()) order.push_back(describe(fact));
      known.push_back(fact.site);
    }
    if (!order.empty()) fmt::print("\n{}\n", headings[kind]);
    for (const std::string& text : order)
      fmt::print("  {:<44} at {}\n", text, fmt::join(sites[text], ", "));
  }
}

void print_answer(const Question& question) {
  constexpr std::size_t doubt_limit = 5;
  const emu::Answer& answer = question.answer;
  const std::string_view reason =
      answer.kind != emu::Answer::Kind::uncertain ? ""
      : answer.path.empty()
          ? " (not found, but some code could not be followed)"
          : " (found in a function whose address is taken, which may not be called)";
  fmt::print("{} {}: {}{}\n", question.verb, printable(question.subject), word_for(answer.kind),
             reason);
  for (const Fact& fact : answer.path)
    fmt::print("  {}  {} {}\n", fact.site, name_of(fact.kind), describe(fact));
  if (!answer.path.empty()) return;
  for (const Fact& fact :
       std::span(answer.doubts).first(std::min(answer.doubts.size(), doubt_limit))) {
    fmt::print("  {}  {}\n", fact.site, fact.text);
  }
  if (answer.doubts.size() > doubt_limit)
    fmt::print("  and {} more, which --json lists\n", answer.doubts.size() - doubt_limit);
}

Json json_of(const std::vector<Fact>& facts) {
  Json list = Json::array();
  for (const Fact& fact : facts) {
    Json& item =
        list.emplace_back(Json{{"kind", name_of(fact.kind)},
                               {"at", format_as(fact.site)},
                               {"target", fact.target ? Json(format_as(fact.target)) : Json()},
                               {"text", fact.text}});
    if (fact.size != 0) item.update({{"size", fact.size}, {"indexed", fact.indexed}});
  }
  return list;
}

class ScanCommand : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"scan", "List what a function or a window of code calls, reads, writes and mentions",
            "scan game.exe 0x401000..0x401200 --mentions 'btl_*.cns' --expect no"};
  }

  void declare(Options& options) override {
    image_.declare(options);
    options.require("CODE", &where_, "A function's address or name, or START..END");
    options.add("--reaches", &reaches_, "Ask whether it reaches this address, name or import");
    options.add("--mentions", &mentions_, "Ask whether it refers to a string that holds this glob");
    options.add("--direct", &direct_, "Do not look into callees for answers");
    options.add(
        "--expect", &expected_,
        "yes or no. Exits with 1 if an answer is the other, and with 3 if one is uncertain");
    options.add("--json", &json_, "Print JSON");
  }

  int run(const Project&) override {
    if (!expected_.empty() && expected_ != "yes" && expected_ != "no")
      fail("--expect takes yes or no, not {:?}", expected_);
    if (reaches_.empty() && mentions_.empty() && (direct_ || !expected_.empty())) {
      fail("--expect and --direct need a question; add --reaches or --mentions");
    }
    const emu::Image image = image_.load();
    const emu::Scan code = scan_where(image);
    const emu::Depth depth = direct_ ? emu::Depth::direct : emu::Depth::through_callees;
    std::vector<Question> questions;
    questions.reserve(reaches_.size() + mentions_.size());
    for (const std::string& target : reaches_)
      questions.push_back({"reaches", target, reaches(image, code, target, depth)});
    for (const std::string& glob : mentions_)
      questions.push_back({"mentions", glob, mentions(image, code, glob, depth)});

    if (json_) {
      print_json(image, code, questions);
    } else if (questions.empty()) {
      fmt::print("{} instructions from {} of {}\n", code.flow.instructions.size(),
                 image.describe(code.entry), printable(image.name));
      print_facts(code.facts);
    } else {
      std::ranges::for_each(questions, print_answer);
    }
    const auto any = [&](emu::Answer::Kind kind) {
      return std::ranges::any_of(
          questions, [&](const Question& question) { return question.answer.kind == kind; });
    };
    if (any(expected_ == "no" ? emu::Answer::Kind::yes : emu::Answer::Kind::no)) return 1;
    return any(emu::Answer::Kind::uncertain) ? 3 : 0;
  }

 private:
  [[nodiscard]] emu::Scan scan_where(const emu::Image& image) const {
    const std::size_t dots = where_.find("..");
    if (dots == std::string::npos) return emu::scan(image, resolve(image, where_));
    return emu::scan(image, AddressRange{resolve(image, where_.substr(0, dots)),
                                         resolve(image, where_.substr(dots + 2))});
  }

  static void print_json(const emu::Image& image, const emu::Scan& code,
                         const std::vector<Question>& questions) {
    Json report{{"version", 1},
                {"image", image.name},
                {"entry", format_as(code.entry)},
                {"instructions", code.flow.instructions.size()},
                {"facts", json_of(code.facts)},
                {"questions", Json::array()}};
    for (const Question& question : questions) {
      report["questions"].push_back({{"question", question.verb},
                                     {"subject", question.subject},
                                     {"answer", word_for(question.answer.kind)},
                                     {"path", json_of(question.answer.path)},
                                     {"not_followed", json_of(question.answer.doubts)}});
    }
    fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
  }

  ImageOptions image_;
  std::string where_;
  std::vector<std::string> reaches_;
  std::vector<std::string> mentions_;
  std::string expected_;
  bool direct_ = false;
  bool json_ = false;
};

const Registered<ScanCommand> registered_scan;

}  // namespace
}  // namespace doppel::cli
