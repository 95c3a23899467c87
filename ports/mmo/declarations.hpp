#pragma once

/// The parts of the mmo bindings that the tests of wrong ports share.

#include <doppel/doppel.hpp>

#include "angle.hpp"
#include "movement.hpp"

namespace mmo {

/// All of move_step's binding but its port.
void declare_move_step(doppel::RoutineBuilder& routine);
doppel::WayOut leave_move_step(const Actor& actor, const std::optional<Destination>& to);

/// All of cell_split's binding but its port.
void declare_cell_split(doppel::RoutineBuilder& routine);
doppel::WayOut leave_cell_split(std::int32_t x, std::int32_t y, GridPosition column,
                                GridPosition row);

}  // namespace mmo
