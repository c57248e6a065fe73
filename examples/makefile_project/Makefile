# A plain Makefile, with no compile_commands.json. In this folder:
#
#   cuda-autotune --all --build make -- ./product
#   cuda-autotune --all --build make --param kTile=8,16,32 --param kRows=1,2,4,8 --param kUnroll=1,2,4,8 -- ./product
NVCC ?= nvcc
ARCH ?= sm_90
FLAGS := -O2 -std=c++17 -arch=$(ARCH)

product: main.o product.o
	$(NVCC) $(FLAGS) $^ -o $@

%.o: %.cu product.cuh
	$(NVCC) $(FLAGS) -c $< -o $@

clean:
	rm -f product *.o

.PHONY: clean
