// Turns rows into points, measures their spread, and ranks them along directions.
// `real` is the type of the table, and `coord` that of the points.

// A task is THREADS rows, whose cells the threads take in the order of the output.
KERNEL gather_points(const real* values, i64 row_step, i64 column_step, const i64* rows,
                     i64 n_rows, const double* target, const int* column, const int* lookup_start,
                     const double* center, const double* inverse_scale, const double* lookup,
                     int used, int width, coord* points) {
  FOR_EACH_TASK(task, (n_rows + THREADS - 1) / THREADS) {
    const i64 first = task * THREADS;
    const unsigned cells = (unsigned)min((i64)THREADS, n_rows - first) * width;
#pragma unroll 4
    for (unsigned cell = threadIdx.x; cell < cells; cell += THREADS) {
      const i64 i = first + cell / width;
      const int c = cell % width;
      double value = 0;
      if (c < used) {
        const double raw =
            column[c] == TARGET ? target[i] : values[rows[i] * row_step + column[c] * column_step];
        if (lookup_start[c] >= 0)
          value = lookup[lookup_start[c] + (int)raw];
        else if (lookup_start[c] != NUMBER)
          value = !isfinite(raw);
        else if (isfinite(raw))
          value = min(max((raw - center[c]) * inverse_scale[c], -COORDINATE_LIMIT), COORDINATE_LIMIT);
      }
      points[first * width + cell] = (coord)value;
    }
  }
}

// A thread sums one coordinate over one run, in order, so that the sums are reproducible.
KERNEL sum_moments(const coord* points, int width, const i64* order, const i64* bounds,
                   const i64* origins, i64 runs, double* sums) {
  FOR_EACH_ITEM(item, runs * width) {
    const i64 run = item / width, c = item % width, stop = bounds[run + 1];
    const double origin = points[order[origins[run]] * width + c];
    double offsets = 0, squares = 0;
#pragma unroll 8
    for (i64 position = bounds[run]; position < stop; ++position) {
      const double offset = points[order[position] * width + c] - origin;
      offsets += offset;
      squares += offset * offset;
    }
    sums[2 * run * width + c] = offsets;
    sums[(2 * run + 1) * width + c] = squares;
  }
}

// A thread adds up one column of one run's pieces, in order.
KERNEL add_pieces(const double* pieces, int width, const i64* first_piece, i64 runs, double* sums) {
  FOR_EACH_ITEM(item, runs * width) {
    const i64 run = item / width, c = item % width, stop = first_piece[run + 1];
    double sum = 0;
#pragma unroll 8
    for (i64 piece = first_piece[run]; piece < stop; ++piece) sum += pieces[piece * width + c];
    sums[item] = sum;
  }
}

// Writes keys that sort by run and then, in a run that is to be cut, along its direction.
KERNEL rank_points(const coord* points, int width, const i64* order, const i64* bounds,
                   const i64* cuts, const coord* directions, i64 runs, u64* keys) {
  FOR_EACH_ITEM(position, bounds[runs]) {
    i64 run = 0;
    for (i64 after = runs; after - run > 1;) {
      const i64 middle = (run + after) / 2;
      (bounds[middle] <= position ? run : after) = middle;
    }
    coord along = 0;
    if (cuts[run]) {
      const auto* point = (const Lanes<coord>*)(points + order[position] * width);
      const auto* direction = (const Lanes<coord>*)(directions + run * width);
#pragma unroll 4
      for (int part = 0; part < width / LANES; ++part) {
        const Lanes<coord> x = point[part], d = direction[part];
        for (int lane = 0; lane < LANES; ++lane) along += x.at[lane] * d.at[lane];
      }
    }
    const unsigned bits = __float_as_uint((float)along);
    keys[position] = (u64)run << 32 | (bits >> 31 ? ~bits : bits | 1u << 31);
  }
}
