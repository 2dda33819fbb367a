export function percentile(samples, share) {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(share * samples.length))];
}

export function geometricMean(values) {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export function figure(value) {
  return value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(3);
}

export const ratio = (value) => `${value.toFixed(2)}×`;

/** Prints Markdown, so that a run can go into the manual as it is. */
export function printTable(title, header, rows) {
  const widths = header.map((name, column) => Math.max(name.length, 4, ...rows.map((row) => `${row[column]}`.length)));
  const line = (cells) =>
    `| ${cells.map((cell, column) => `${cell}`[column ? 'padStart' : 'padEnd'](widths[column])).join(' | ')} |`;
  const rule = widths.map((width, column) => (column ? `${'-'.repeat(width - 1)}:` : '-'.repeat(width)));
  console.log(['', title, '', line(header), line(rule), ...rows.map(line)].join('\n'));
}
