#pragma once

#include "harness/compare/bounds.hpp"

namespace doppel::diff {

/// An entry of a constant table that is not the same in the two builds. No search would hit every
/// entry of a large one, so tables that both builds index are compared as data.
struct WrongEntry {
  Indexing indexing;  ///< An access of the original to that table.
  Address entry;      ///< Where that access would find it.
};

/// For a case on which the sides have agreed. `seen` has the tables that are not worth another
/// look.
std::vector<WrongEntry> wrong_entries(const Pairing& pairing,
                                      const Both<std::vector<Indexing>>& indexings,
                                      std::set<Both<Address>>& seen);

}  // namespace doppel::diff
