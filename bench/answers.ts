// Compares results as text, allowing for the order in which floats were added and for each engine's spelling.
const INTERVAL = /^(?:(\d+) days? ?)?(?:(\d+):(\d+):([\d.]+))?$/;

function normalised(cell) {
  if (cell === null || cell === '') return cell;
  if (!Number.isNaN(Number(cell))) return Number(cell);
  const parts = INTERVAL.exec(cell)
    ?.slice(1)
    .map((part) => Number(part ?? 0));
  if (parts) return ((parts[0] * 24 + parts[1]) * 60 + parts[2]) * 60 + parts[3];
  return { true: 't', false: 'f' }[cell] ?? cell.replace(/\+00$| +$/, '');
}

function tableOf(rows, unordered) {
  const table = rows.map((row) => row.map(normalised));
  if (!unordered) return table;
  const keyOf = (row) => row.map((cell) => (typeof cell === 'number' ? Math.fround(cell) : cell)).join('\t');
  const keyed = table.map((row) => ({ row, key: keyOf(row) }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ row }) => row);
}

function alike(a, b) {
  return a === b || (typeof a === 'number' && typeof b === 'number' && Math.abs(a - b) <= 1e-8 * Math.abs(a));
}

/** Says how two results differ, or returns undefined. */
export function difference(expectedRows, actualRows, unordered) {
  if (expectedRows.length !== actualRows.length) return `${actualRows.length} rows, expected ${expectedRows.length}`;
  const [expected, actual] = [tableOf(expectedRows, unordered), tableOf(actualRows, unordered)];
  const at = expected.findIndex(
    (row, index) =>
      row.length !== actual[index].length || !row.every((cell, column) => alike(cell, actual[index][column])),
  );
  return at < 0
    ? undefined
    : `row ${at + 1} is ${JSON.stringify(actual[at])}, expected ${JSON.stringify(expected[at])}`;
}
