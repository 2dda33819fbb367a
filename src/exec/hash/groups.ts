/** Rows listed by group: group g has `rows[starts[g], starts[g + 1])`, in their original order. */
export interface GroupedRows {
  readonly starts: Int32Array;
  readonly rows: Int32Array;
}

/** Rows whose id is negative are left out. */
export function groupRows(ids: Int32Array, groups: number): GroupedRows {
  const starts = new Int32Array(groups + 2);
  for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) starts[ids[row] + 2]++;
  for (let group = 2; group < starts.length; group++) starts[group] += starts[group - 1];
  const rows = new Int32Array(starts[groups + 1]);
  for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) rows[starts[ids[row] + 1]++] = row;
  return { starts: starts.subarray(0, groups + 1), rows };
}
