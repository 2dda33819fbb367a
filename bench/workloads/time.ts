export const START = Date.UTC(2016, 0, 1);
export const TICK = 10_000;
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export function timestamp(milliseconds) {
  return `${new Date(milliseconds).toISOString().slice(0, -1).replace('T', ' ').replace('.000', '')}+00`;
}

/** A condition for a window that starts at a random instant, not on a bucket's edge. */
export function randomWindow(random, duration, length) {
  const start = START + random.below(duration - length);
  return `time >= '${timestamp(start)}' AND time < '${timestamp(start + length)}'`;
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** A table of measurements as TSBS lays it out. `lines` yields chunks of COPY text. */
export function measurementTable(name, fields, lines) {
  return {
    name,
    columns: [
      'time timestamptz',
      'tags_id integer',
      ...fields.map((field) => `${field} double precision`),
      'additional_tags jsonb',
    ],
    indexes: ['(tags_id, "time" DESC)', '("time" DESC)'],
    sortKey: 'tags_id, time',
    lines,
  };
}

export function tagsTable(columns, rows) {
  return {
    name: 'tags',
    columns: ['id integer PRIMARY KEY', ...columns],
    indexes: [`(${columns[0].split(' ')[0]})`],
    sortKey: 'id',
    lines: () => rows.map((row, index) => `${[index + 1, ...row].join('\t')}\n`),
  };
}
