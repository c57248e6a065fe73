// The stages that launch their own kernels. All pointers are to GPU memory.
#pragma once

// mixed = (1 - weight) scores + weight prior, for a multiple of four elements.
void blend(float* mixed, const float* scores, const float* prior, float weight, int count);

// The weighted sum of each column of a row-major matrix. `scratch` takes its transpose.
void weigh_columns(float* sums, float* scratch, const float* matrix, const float* weights, int rows, int cols);
