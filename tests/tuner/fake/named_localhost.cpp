// For LD_PRELOAD. Slurm's daemons listen either on every address or on that of the host's name.
#include <unistd.h>

#include <cstdio>

int gethostname(char* name, size_t bytes) {
  std::snprintf(name, bytes, "localhost");
  return 0;
}
