// int8 arithmetic, left[i] = left[i] op right[i]. Each returns false when a row might overflow or divides by zero,
// which leaves the batch, and the error, to the scalar body.

export function addI64(left: usize, right: usize, count: i32): bool {
  let overflow = i64x2.splat(0);
  let row = 0;
  for (; row + 2 <= count; row += 2) {
    const a = v128.load(left + (row << 3));
    const b = v128.load(right + (row << 3));
    const sum = i64x2.add(a, b);
    overflow = v128.or(overflow, v128.and(v128.xor(a, sum), v128.xor(b, sum)));
    v128.store(left + (row << 3), sum);
  }
  if (row < count) {
    const a = load<i64>(left + (row << 3));
    const b = load<i64>(right + (row << 3));
    if (((a ^ (a + b)) & (b ^ (a + b))) < 0) return false;
    store<i64>(left + (row << 3), a + b);
  }
  return !i64x2.bitmask(overflow);
}

export function subtractI64(left: usize, right: usize, count: i32): bool {
  let overflow: i64 = 0;
  for (let at = 0; at < count << 3; at += 8) {
    const a = load<i64>(left + at);
    const b = load<i64>(right + at);
    overflow |= (a ^ b) & (a ^ (a - b));
    store<i64>(left + at, a - b);
  }
  return overflow >= 0;
}

export function multiplyI64(left: usize, right: usize, count: i32): bool {
  for (let at = 0; at < count << 3; at += 8) {
    const a = load<i64>(left + at);
    const b = load<i64>(right + at);
    if (abs(f64(a) * f64(b)) > 9.2e18) return false;
    store<i64>(left + at, a * b);
  }
  return true;
}

export function divideI64(left: usize, right: usize, count: i32): bool {
  for (let at = 0; at < count << 3; at += 8) {
    const divisor = load<i64>(right + at);
    if (u64(divisor + 1) < 2) return false;
    store<i64>(left + at, load<i64>(left + at) / divisor);
  }
  return true;
}

export function moduloI64(left: usize, right: usize, count: i32): bool {
  for (let at = 0; at < count << 3; at += 8) {
    const divisor = load<i64>(right + at);
    if (!divisor) return false;
    store<i64>(left + at, load<i64>(left + at) % divisor);
  }
  return true;
}
