/** A longer copy of the array. */
export function grown<Values extends Uint8Array | Int32Array | Float64Array>(values: Values, length: number): Values {
  const larger = new (values.constructor as new (length: number) => Values)(length);
  larger.set(values);
  return larger;
}
