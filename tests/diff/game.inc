// A function whose name starts with `wrong_` has a mistake in the builds that have mistakes, and
// must diverge there. One that starts with `unsure_` must not agree there. Every other must agree,
// even if it calls a wrong one.

#ifdef HAS_MISTAKES
#define OR(right, wrong) wrong
#else
#define OR(right, wrong) right
#endif
#ifdef IS_ORIGINAL
#define DIFFERS(original, rebuilt) original
#else
#define DIFFERS(original, rebuilt) rebuilt
#endif
#define CALLED __declspec(dllexport) __attribute__((noinline))
#define SHARED __declspec(dllexport)

struct Actor {
  Actor* next;
  int x, y;
  short frame;
  char name[8];
  float speed;
  int (*think)(Actor*, int);
};
struct Point {
  int x, y;
};

extern "C" {

int _fltused;

#include "runtime.inc"
// These use the runtime.
#include "calls.inc"
#include "data.inc"

}  // extern "C"

class SHARED Shape {
 public:
  virtual int area(int scale) const;
  virtual void grow(int by);
  int wrong_virtual_slot(int scale);
  int doubled(int scale) const;
  bool is_large() const;

 private:
  int side_;
};
int Shape::area(int scale) const { return side_ > 1000 || side_ < 0 ? 0 : side_ * side_ + (scale & 0xFF); }
void Shape::grow(int by) { side_ ^= by; }
int Shape::wrong_virtual_slot(int scale) { return OR(area(scale), (grow(scale), 0)); }
int Shape::doubled(int scale) const { return area(scale) ^ area(scale & 7); }
bool Shape::is_large() const { return side_ > 500; }
