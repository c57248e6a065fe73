// Where Clang sees that a cast pointer comes from a variable, as in `*reinterpret_cast<float4*>(&tile[y][x])`, it
// assumes only the alignment that it can prove, and so nothing checks the 16 bytes that a GPU needs. These hide the
// variable from it.
#pragma once

namespace autotune::testing {

// Replaces reinterpret_cast.
template <class To, class From>
To opaque_cast(From&& from) {
  return reinterpret_cast<To>(from);
}

// `(float4*)p` is spelled `(float4*)(OpaquePointer)p`.
class OpaquePointer {
 public:
  OpaquePointer(const volatile void* pointer) : pointer_(const_cast<void*>(pointer)) {}

  template <class T>
  operator T*() const {
    return static_cast<T*>(pointer_);
  }

 private:
  void* pointer_;
};

}  // namespace autotune::testing
