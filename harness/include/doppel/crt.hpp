#pragma once

#include <cstdint>

/// The stateful parts of the C runtime model, for a port whose original uses them. Both sides
/// start from the same state, and the state they leave is compared.
namespace doppel::crt {

/// Microsoft's generator. Its seed is the input `rand.seed`.
std::int32_t rand();
void srand(std::uint32_t seed);

/// Guest memory, so a `ptr` can point to it.
void* malloc(std::uint32_t size);
void* calloc(std::uint32_t count, std::uint32_t size);
void* realloc(void* block, std::uint32_t size);
void free(void* block);

}  // namespace doppel::crt
