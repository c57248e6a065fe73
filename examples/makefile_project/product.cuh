#pragma once

// c = a * b, for square matrices on the GPU whose side is a multiple of 32.
void multiply(float* c, const float* a, const float* b, int side);
