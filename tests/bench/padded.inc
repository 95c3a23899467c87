// An original of any size: PADDING bytes of data around two small routines.

#include <stdint.h>

extern "C" {

__declspec(dllexport) uint8_t padding[PADDING] = {1};

__declspec(dllexport) uint32_t scramble(uint32_t value) { return value * 2654435761U >> 7; }

__declspec(dllexport) void invert(uint8_t* data, uint32_t size) {
  for (uint32_t at = 0; at < size; ++at) data[at] = ~data[at];
}

}
