// Information scores and sums in float64, for information of the form W_i (x) z_i z_i'.
// `z` is columns by rows and `w` is entries of W by rows, so that a warp's loads are coalesced.
// Both kernels work on squares of LANES by LANES columns, on and above the diagonal.

KERNEL score_rows(const double* z, int columns, const double* w, int entries, i64 rows,
                  const double* forms, double* scores) {
  FOR_EACH_ITEM(i, rows) {
    double score = 0, x[LANES], y[LANES];
    for (int j = 0; j < columns; j += LANES) {
      for (int a = 0; a < LANES; ++a) x[a] = z[(j + a) * rows + i];
      for (int k = j; k < columns; k += LANES) {
        for (int b = 0; b < LANES; ++b) y[b] = z[(k + b) * rows + i] * (j == k ? 1 : 2);
#pragma unroll 2
        for (int s = 0; s < entries; ++s) {
          const double* square = forms + ((i64)s * columns + j) * columns + k;
          double quadratic = 0;
          for (int a = 0; a < LANES; ++a) {
            const Lanes<double> line = *(const Lanes<double>*)(square + a * columns);
            double product = 0;
            for (int b = 0; b < LANES; ++b) product += line.at[b] * y[b];
            quadratic += x[a] * product;
          }
          score += w[s * rows + i] * quadratic;
        }
      }
    }
    scores[i] = score;
  }
}

// A task sums one square of one entry over one chunk of rows. Neighbouring tasks share a chunk,
// and so find it in cache. The caller adds up the chunks, which keeps the sums reproducible.
KERNEL sum_information(const double* z, int columns, const double* w, int entries, i64 rows,
                       const double* weights, i64 chunk_rows, i64 tasks, double* sums) {
  const int side = columns / LANES, squares = side * (side + 1) / 2;
  FOR_EACH_TASK(task, tasks) {
    const i64 matrix = task / squares, first = matrix / entries * chunk_rows;
    int j = 0, k = task % squares;
    for (; k >= side - j; ++j) k -= side - j;
    k = (k + j) * LANES, j *= LANES;
    const double* factor = w + matrix % entries * rows;

    double total[LANES][LANES] = {};
    for (i64 i = first + threadIdx.x; i < min(first + chunk_rows, rows); i += THREADS) {
      const double both = weights[i] * factor[i];
      for (int a = 0; a < LANES; ++a) {
        const double x = both * z[(j + a) * rows + i];
        for (int b = 0; b < LANES; ++b) total[a][b] += x * z[(k + b) * rows + i];
      }
    }
    double* out = sums + matrix * columns * columns;
#pragma unroll
    for (int cell = 0; cell < LANES * LANES; ++cell) {
      const int a = cell / LANES, b = cell % LANES;
      const double sum = across_block(total[a][b], Add());
      if (threadIdx.x == 0) out[(j + a) * columns + k + b] = out[(k + b) * columns + j + a] = sum;
    }
  }
}
