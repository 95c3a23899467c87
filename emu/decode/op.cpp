#include "emu/decode/op.hpp"

#include <array>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

struct OpTable {
  std::vector<std::pair<std::string_view, OpGroup>> by_op;
  std::unordered_map<std::string_view, Op> by_name;
};

OpTable make_op_table() {
#define DOPPEL_QUOTE(...) #__VA_ARGS__
#define DOPPEL_TEXT(...) std::string_view(DOPPEL_QUOTE(__VA_ARGS__))
  constexpr std::array lists{DOPPEL_TEXT(DOPPEL_INTEGER_OPS), DOPPEL_TEXT(DOPPEL_X87_OPS),
                             DOPPEL_TEXT(DOPPEL_PACKED_INTEGER_OPS),
                             DOPPEL_TEXT(DOPPEL_SSE_MOVE_OPS),
                             DOPPEL_TEXT(DOPPEL_SSE_ARITHMETIC_OPS)};
#undef DOPPEL_TEXT
#undef DOPPEL_QUOTE
  OpTable table;
  for (std::size_t group = 0; group < lists.size(); ++group) {
    for (const auto item : std::views::split(lists[group], ',')) {
      std::string_view name = trim(std::string_view(item));
      if (name.ends_with('_')) name.remove_suffix(1);
      table.by_name[name] = static_cast<Op>(table.by_op.size());
      table.by_op.emplace_back(name, static_cast<OpGroup>(group));
    }
  }
  table.by_op.emplace_back("unknown", OpGroup::none);
  return table;
}

const OpTable& op_table() {
  static const OpTable table = make_op_table();
  return table;
}

}  // namespace

OpGroup group_of(Op op) { return op_table().by_op[std::to_underlying(op)].second; }

std::string_view name_of(Op op) { return op_table().by_op[std::to_underlying(op)].first; }

bool is_single_precision(Op op) {
  const bool sse = group_of(op) == OpGroup::sse_move || group_of(op) == OpGroup::sse_arithmetic;
  return sse && (name_of(op).ends_with("ss") || name_of(op).ends_with("ps"));
}

Op op_named(std::string_view name) {
  const auto found = op_table().by_name.find(name);
  return found == op_table().by_name.end() ? Op::unknown : found->second;
}

}  // namespace doppel::emu
