#include "emu/windows/runtime.hpp"

#include <ranges>

#include "emu/support/format.hpp"
#include "emu/windows/heap.hpp"
#include "emu/windows/models.hpp"

namespace doppel::emu {
namespace {

std::uint64_t next_random(const RuntimeCall& call) {
  const std::uint32_t seed = call.get(rand_seed(call.arena)) * 214013 + 2531011;
  call.put(rand_seed(call.arena), seed);
  return seed >> 16 & 0x7FFF;
}

void add_stateful_models(Models& models) {
  using Call = const RuntimeCall&;
  models.add("malloc ??2@YAPAXI@Z ??_U@YAPAXI@Z _Znwj _Znaj",
             [](Call call) -> std::uint64_t { return allocate(call, call.words[0]); });
  models.add("calloc", [](Call call) -> std::uint64_t {
    return allocate(call, std::uint64_t{call.words[0]} * call.words[1], 0);
  });
  models.add("realloc", reallocate);
  models.add("free ??3@YAXPAX@Z ??_V@YAXPAX@Z _ZdlPv _ZdaPv", release);
  models.add("rand", next_random);
  models.add("srand", [](Call call) -> std::uint64_t {
    call.put(rand_seed(call.arena), call.words[0]);
    return 0;
  });
  // There is one thread.
  models.add("EnterCriticalSection LeaveCriticalSection", [](Call) -> std::uint64_t { return 0; });
}

const Models& all_models() {
  static const Models all = [] {
    Models models;
    add_stateful_models(models);
    add_string_models(models);
    add_character_models(models);
    add_number_models(models);
    add_printf_models(models);
    add_sorting_models(models);
    add_maths_models(models);
    models.insert("_EH_prolog", {});
    return models;
  }();
  return all;
}

}  // namespace

void Models::insert(std::string_view names, RuntimeFunction function) {
  for (const auto word : std::views::split(names, ' ')) {
    const std::string_view name(word);
    function.known = find_known_function(name);
    if (function.known == nullptr) fail("{} has a model, but is not a known function", name);
    functions_[function.known] = function;
  }
}

const RuntimeFunction* Models::find(const KnownFunction* known) const {
  const auto found = functions_.find(known);
  return found == functions_.end() ? nullptr : &found->second;
}

std::vector<const RuntimeFunction*> runtime_functions() {
  std::vector<const RuntimeFunction*> functions;
  for (const auto& [known, function] : all_models().all()) functions.push_back(&function);
  return functions;
}

const RuntimeFunction* find_runtime_function(std::string_view name) {
  return all_models().find(find_known_function(name));
}

const RuntimeFunction* find_runtime_function(const Import& import) {
  return all_models().find(find_known_function(import));
}

}  // namespace doppel::emu
