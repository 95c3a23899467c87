#include "harness/diff/driver.hpp"

#include <algorithm>

#include "emu/support/files.hpp"
#include "harness/diff/case_text.hpp"
#include "harness/diff/fuzzing.hpp"
#include "harness/model/result_json.hpp"
#include "harness/support/progress.hpp"

namespace doppel::diff {
using nlohmann::json;
namespace {

/// Every search is limited in steps, so only a fault of the emulator takes this long.
constexpr double most_seconds_a_function = 120;
constexpr double least_seconds_a_turn = 0.5;

json answer_from(const ChildResult& child, const Counterparts& pair) {
  if (child.ending == ChildResult::Ending::returned) return json::parse(child.text);
  PairResult result{failure_of(pair.name, child)};
  if (child.ending == ChildResult::Ending::died)
    result.message = "the emulator's process " + child.text;
  return json_of(result, pair);
}

std::string time_left(double seconds) {
  return seconds < 100 ? fmt::format("{:.0f} s", std::ceil(seconds))
                       : fmt::format("{:.0f} min", seconds / 60);
}

}  // namespace

json json_of(const PairResult& result, const Counterparts& pair) {
  json answer = static_cast<const Result&>(result);
  answer["kind"] = pair.is_code ? "function" : "global";
  answer["address"] = format_as(pair.start(original));
  answer["rebuilt_address"] = format_as(pair.start(rebuilt));
  answer["rebuilt_symbol"] = pair.spelling[rebuilt];
  answer["rebuilt_coverage"] = result.rebuilt_coverage;
  answer["lacks_only_coverage"] = result.lacks_only_coverage;
  if (const std::optional<Explanation>& explanation = result.explanation) {
    answer["divergence"].update({{"port_instruction", explanation->rebuilt_instruction},
                                 {"cause", explanation->cause},
                                 {"effect", explanation->confirmed},
                                 {"trace", explanation->traces[original]},
                                 {"port_trace", explanation->traces[rebuilt]}});
    answer["text"] = format_blocks(blocks_of(*explanation));
  }
  return answer;
}

std::vector<json> check_all(const Pairing& pairing, const std::vector<PairId>& functions,
                            const DiffOptions& options, std::uint32_t jobs) {
  const auto prepare = [&]() -> std::function<std::string(std::size_t)> {
    return [&, bench = std::make_shared<Bench>(pairing)](std::size_t index) {
      const Stopwatch stopwatch;
      PairCheck check(*bench, functions[index], options);
      check.run();
      PairResult result = check.close();
      result.seconds = stopwatch.seconds();
      return json_text(json_of(result, pairing[functions[index]]));
    };
  };
  std::vector<json> answers(functions.size());
  std::size_t done = 0;
  std::size_t diverging = 0;
  const Stopwatch stopwatch;
  ProgressLine progress;
  const double most_seconds =
      most_seconds_a_function * std::max(1.0, static_cast<double>(options.cases) / 10'000);
  run_in_workers(functions.size(), jobs, most_seconds, prepare,
                 [&](std::size_t index, const ChildResult& child) {
                   answers[index] = answer_from(child, pairing[functions[index]]);
                   ++done;
                   diverging += answers[index].contains("divergence") ? 1 : 0;
                   progress.show([&] {
                     const double left = stopwatch.seconds() *
                                         static_cast<double>(functions.size() - done) /
                                         static_cast<double>(done);
                     return fmt::format("{} of {} functions judged, {} diverging; about {} left",
                                        done, functions.size(), diverging, time_left(left));
                   });
                 });
  progress.clear();
  return answers;
}

void fuzz_all(const Pairing& pairing, const std::vector<PairId>& functions,
              std::vector<json>& answers, const DiffOptions& options, std::uint32_t jobs,
              double seconds) {
  const auto seeds_of = [&](std::size_t index) {
    return folder_of(options.corpus, pairing[functions[index]]) / "seeds";
  };
  std::vector<std::tuple<std::filesystem::file_time_type, bool, std::size_t>> waiting;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const auto status = answers[index]["verdict"].get<Status>();
    std::error_code never_fuzzed;
    if (status > Status::error && answers[index]["cases"] > 0)
      waiting.emplace_back(std::filesystem::last_write_time(seeds_of(index), never_fuzzed),
                           status == Status::pass, index);
  }
  std::ranges::sort(waiting);
  const auto turns =
      std::min(waiting.size(),
               jobs * static_cast<std::size_t>(std::max(1.0, seconds / least_seconds_a_turn)));
  const double turn =
      seconds / static_cast<double>(std::max<std::size_t>((turns + jobs - 1) / jobs, 1));

  const Stopwatch stopwatch;
  ProgressLine progress;
  std::map<std::size_t, Child> running;
  for (std::size_t started = 0; started < turns || !running.empty();) {
    for (; started < turns && running.size() < jobs; ++started) {
      const std::size_t index = std::get<2>(waiting[started]);
      running.try_emplace(index, [&](const Parent& parent) -> std::string {
        const Stopwatch own;
        Bench bench(pairing);
        PairCheck check(bench, functions[index], options);
        check.run();
        fuzz(check, std::min(turn - own.seconds(), seconds - stopwatch.seconds()), options.seed,
             seeds_of(index), [&](const char* error) {
               if (error != nullptr) parent.finish(error, true);
               std::error_code ignored;
               std::filesystem::last_write_time(
                   seeds_of(index), std::filesystem::file_time_type::clock::now(), ignored);
               PairResult result = check.close();
               result.seconds = own.seconds();
               parent.finish(json_text(json_of(result, pairing[functions[index]])));
             });
      });
    }
    std::vector<const Child*> children;
    children.reserve(running.size());
    for (const auto& [index, child] : running) children.push_back(&child);
    Child::wait_for_any(children, 200);
    std::erase_if(running, [&](auto& each) {
      auto& [index, child] = each;
      child.receive();
      if (stopwatch.seconds() > seconds + most_seconds_a_function) child.kill();
      if (child.result()) answers[index] = answer_from(*child.result(), pairing[functions[index]]);
      return child.result().has_value();
    });
    if (stopwatch.seconds() >= seconds) started = turns;
    progress.show([&] {
      return fmt::format("fuzzing function {} of {}; {} left", started, turns,
                         time_left(std::max(seconds - stopwatch.seconds(), 0.0)));
    });
  }
  progress.clear();
}

std::vector<json> check_first_values(const Pairing& pairing, const std::vector<PairId>& globals) {
  std::vector<json> answers;
  for (const PairId id : globals) {
    Pointers pointers(pairing);
    PairResult result{{.name = pairing[id].name,
                       .provenance{name_of(Provenance::binary)},
                       .status = Status::diverge}};
    result.divergence = compare_first_values(pairing, id, pointers);
    if (!result.divergence) continue;
    result.explanation = {*result.divergence};
    answers.push_back(json_of(result, pairing[id]));
  }
  return answers;
}

json replay(const Pairing& pairing, const std::filesystem::path& file, const DiffOptions& options) {
  const std::string text = read_file(file, largest_case_file);
  const PairId function = function_of_case(pairing, text, file.string());
  const ChildResult child = run_in_child([&] {
    Bench bench(pairing);
    return json_text(
        json_of(PairCheck(bench, function, options).replay(text, file), pairing[function]));
  });
  if (child.ending == ChildResult::Ending::threw) throw Error(child.text);
  return answer_from(child, pairing[function]);
}

}  // namespace doppel::diff
