// Ports are compiled as for a kernel's address sanitizer, for one effect alone: a gap after each
// variable, so that indexing past one never reaches the next. These are the calls that remain. They
// have a file of their own so that a program with a real sanitizer does not link them.

extern "C" {

[[gnu::weak]] void __asan_register_globals() {}
[[gnu::weak]] void __asan_unregister_globals() {}
[[gnu::weak]] void __asan_before_dynamic_init() {}
[[gnu::weak]] void __asan_after_dynamic_init() {}
[[gnu::weak]] void __asan_handle_no_return() {}

}  // extern "C"
