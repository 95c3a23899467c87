// Binds each function of game.inc to the same function compiled for Windows at three levels.

#include <doppel/doppel.hpp>

using namespace doppel;

namespace game {
#include "game.inc"
}

DOPPEL_ORIGINAL(same_O0).stand_in();
DOPPEL_ORIGINAL(same_O2).stand_in();
DOPPEL_ORIGINAL(same_Os).stand_in();

namespace {

template <class Port>
void bind(const char* name, Port port, void (*rules)(RoutineBuilder&) = nullptr) {
  for (const char* original : {"same_O0", "same_O2", "same_Os"}) {
    RoutineBuilder routine(original, name, __FILE__, __LINE__);
    routine.at(named(name), cdecl).port(port);
    if (rules != nullptr) routine.with(rules);
  }
}

void data_and_size(RoutineBuilder& routine) {
  routine.args("data", "size").input("data", buffer(0, 40)).input("size", length_of("data"));
}

const Callee<bool(std::int32_t)> accepts{"accepts", indirect, cdecl};
const Callee<float(game::Node&, std::int16_t)> weigh{"weigh", indirect, cdecl};

[[maybe_unused]] const bool bound = [] {
  bind("clamp", game::clamp);
  bind("floor_tile", game::floor_tile);
  bind("next_seed", game::next_seed);
  bind("terrain_cost", game::terrain_cost);
  bind("key_action", game::key_action);
  bind("next_stance", game::next_stance);
  bind("overlaps", game::overlaps);
  bind("holds", game::holds);
  bind("midpoint", game::midpoint);
  bind("merge", game::merge);
  bind("unpack_565", game::unpack_565);
  bind("pack_565", game::pack_565);
  bind("blend", game::blend);
  bind("turn_toward", game::turn_toward);
  bind("mix_samples", game::mix_samples);
  bind("strike", game::strike);
  bind("make_item", game::make_item);
  bind("swap_items", game::swap_items);
  bind("add_to_bag", game::add_to_bag);
  bind("wound", game::wound);
  bind("reset_unit", game::reset_unit);
  bind("ring_push", game::ring_push);
  bind("list_length", game::list_length);
  bind("list_find", game::list_find);
  bind("list_reverse", game::list_reverse);
  bind("list_insert", game::list_insert);
  bind("tree_sum", game::tree_sum);
  bind("hash_name", game::hash_name);
  bind("compare_names", game::compare_names);
  bind("shout", game::shout);
  bind("extension", game::extension);
  bind("parse_number", game::parse_number);
  bind("rename_unit", game::rename_unit);
  bind("fixed_multiply", game::fixed_multiply);
  bind("ticks_to_ms", game::ticks_to_ms);
  bind("scramble", game::scramble);
  bind("is_later", game::is_later);
  bind("integer_root", game::integer_root);
  bind("lerp", game::lerp);
  bind("dot", game::dot);
  bind("cross", game::cross);
  bind("fall", game::fall);
  bind("to_pixel", game::to_pixel);
  bind("health_share", game::health_share);
  bind("checksum", game::checksum, data_and_size);
  bind("sort_depths", game::sort_depths, data_and_size);
  bind("stock_value", game::stock_value, data_and_size);
  bind(
      "count_if",
      [](const game::Rect& area, Address) {
        return game::count_if(area, [](std::int32_t value) { return accepts(value); });
      },
      [](RoutineBuilder& routine) { routine.stub(accepts).input("arg2", points_to("accepts")); });
  bind(
      "visit_nodes",
      [](ptr<game::Node> node, Address) {
        return game::visit_nodes(
            node, [](game::Node& each, std::int16_t depth) { return weigh(each, depth); });
      },
      [](RoutineBuilder& routine) { routine.stub(weigh).input("arg2", points_to("weigh")); });
  return true;
}();

}  // namespace
