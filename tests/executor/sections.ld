/* Brackets what cuda/qualifiers.h marks as __global__ and as __shared__. */
SECTIONS {
  .executor.kernels : {
    executor_kernels_begin = .;
    *(.executor.kernels)
    executor_kernels_end = .;
  }
} INSERT AFTER .text;

SECTIONS {
  .executor.shared : ALIGN(8) {
    executor_shared_begin = .;
    *(.executor.shared)
    . = ALIGN(8);
    executor_shared_end = .;
  }
} INSERT AFTER .data;
