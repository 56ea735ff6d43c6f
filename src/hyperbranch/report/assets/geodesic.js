// Geodesics of the unit Poincaré disk. The tests hold them to hyperbranch.geometry.

/** (a + z)/(1 + āz) on [x, y] pairs: the motion of the disk that takes 0 to a. */
function mobius([ax, ay], [zx, zy]) {
  const [dx, dy] = [1 + ax * zx + ay * zy, ax * zy - ay * zx];
  const size = dx * dx + dy * dy;
  return [((ax + zx) * dx + (ay + zy) * dy) / size, ((ay + zy) * dx - (ax + zx) * dy) / size];
}

const times = (factor, [x, y]) => [factor * x, factor * y];

/** Points along the geodesic between two points, both ends included. */
export function geodesic(start, end, steps) {
  // Rounding can leave a point on the rim, which is infinitely far away.
  const [a, b] = [start, end].map((point) => times(Math.min(1, 0.9999 / Math.hypot(...point)), point));
  // Seen from their hyperbolic midpoint, both ends lie on a diameter, which bends back evenly.
  const away = mobius(times(-1, a), b);
  const middle = mobius(a, times(1 / (1 + Math.sqrt(Math.max(0, 1 - Math.hypot(...away) ** 2))), away));
  const half = mobius(times(-1, middle), b);
  return Array.from({ length: steps + 1 }, (_, step) => mobius(middle, times((2 * step) / steps - 1, half)));
}
