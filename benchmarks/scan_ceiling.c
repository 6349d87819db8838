/* The rate at which one core can add 16-bit scores along diagonals, in 10^9 cells a second. scan.py builds and runs it.
 *
 * It reads as much of a table as the LMS scan does for each corpus frame, carries the sums on from one input frame to
 * the next, and keeps their maxima. It has no windows, no utterances and no shortlists.
 *
 * Usage: scan_ceiling GAUSSIANS CORPUS_FRAMES PASSES */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined __AVX512BW__
#define BYTES 64
#elif defined __AVX2__
#define BYTES 32
#else
#define BYTES 16
#endif
enum { INPUT_FRAMES = 128, LANES = BYTES / 2, VECTORS = INPUT_FRAMES / LANES };
typedef short Vector __attribute__((vector_size(BYTES)));

static inline Vector maximum(Vector left, Vector right) {
  for (int lane = 0; lane < LANES; lane++) left[lane] = left[lane] > right[lane] ? left[lane] : right[lane];
  return left;
}

int main(int count, char **words) {
  if (count != 4) return 2;
  long gaussians = atol(words[1]), frames = atol(words[2]), passes = atol(words[3]);
  Vector *table = aligned_alloc(64, gaussians * VECTORS * BYTES);
  unsigned short *labels = malloc(frames * sizeof *labels);
  if (!table || !labels) return 1;
  for (long cell = 0; cell < gaussians * INPUT_FRAMES; cell++) table[cell / LANES][cell % LANES] = -(rand() % 400);
  for (long frame = 0; frame < frames; frame++) labels[frame] = rand() % gaussians;

  Vector sums[VECTORS] = {0}, peaks[VECTORS] = {0}, from_below;
  for (int lane = 0; lane < LANES; lane++) from_below[lane] = (lane + LANES - 1) % LANES;
  clock_t start = clock();
  for (long pass = 0; pass < passes; pass++) {
    for (long frame = 0; frame < frames; frame++) {
      const Vector *row = table + labels[frame] * VECTORS;
      Vector carried = __builtin_shuffle(sums[VECTORS - 1], from_below);
#pragma GCC unroll 16
      for (int i = VECTORS - 1; i >= 0; i--) {
        sums[i] = row[i] + (i ? sums[i - 1] : carried);
        peaks[i] = maximum(peaks[i], sums[i]);
      }
    }
  }
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  for (int i = 1; i < VECTORS; i++) peaks[0] = maximum(peaks[0], peaks[i]);
  volatile Vector result = peaks[0]; /* or the compiler would drop the sums */
  (void)result;
  printf("%.1f\n", 1e-9 * INPUT_FRAMES * frames * passes / seconds);
}
