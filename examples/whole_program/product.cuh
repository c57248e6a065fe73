#pragma once

constexpr int kProductTile = 16;

// out = a b, all row-major. `a` has `inner` columns, `b` has `cols`, and every side is a multiple of kProductTile.
__global__ void Product(float* out, const float* a, const float* b, int inner, int cols);
