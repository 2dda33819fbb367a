/** Every table's size, growth and rollups, and one table's segments along its time column, zone by zone. */
import type { Connection } from './connection.ts';
import { element, fill, styled } from './dom.ts';
import { count, instant, size } from './format.ts';
import { LiveTable } from './live-table.ts';
import { recordsOf } from './messages.ts';
import { Page } from './page.ts';

const ZONES = {
  log: 'Committed rows in the log and in memory',
  'pre-shared': 'Small, fresh Parquet files',
  shared: 'Compacted Parquet files',
};
const MAX_DRAWN = 2000;
const MAX_TRACKS = 24;
const TICKS = 4;

const TABLE_NAME = `format('%I.%I', schema_name, table_name)`;

/** The part of a segment that lies in the last day, if its rows are spread evenly over its times. */
const RECENT = `CASE WHEN NOT isfinite(min_time) OR NOT isfinite(max_time) OR max_time <= now() - interval '24 hours' OR min_time > now() THEN 0
  WHEN min_time = max_time THEN 1
  ELSE date_part('epoch', least(max_time, now()) - greatest(min_time, now() - interval '24 hours')) / date_part('epoch', max_time - min_time) END`;

const TABLES = `
  WITH sizes AS (
    SELECT ${TABLE_NAME} AS name, sum(rows - deleted_rows) AS rows, sum((rows - deleted_rows) * ${RECENT}) AS new_rows,
      sum(bytes * ${RECENT}) AS new_bytes, max(max_time) AS newest
    FROM varve.segments GROUP BY 1),
  rollups AS (
    SELECT d.refobjid AS source, string_agg(DISTINCT v.oid::regclass::text, ', ') AS names
    FROM pg_class v JOIN pg_rewrite r ON r.ev_class = v.oid
    JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass AND d.refobjid <> v.oid
    WHERE v.relkind = 'm' GROUP BY 1)
  SELECT ${TABLE_NAME} AS "table", coalesce(s.rows, 0) AS rows, pg_size_pretty(pg_total_relation_size(c.oid)) AS size,
    round(new_rows)::int8 AS last_day_rows, pg_size_pretty(round(new_bytes)::int8) AS last_day_size,
    date_trunc('second', newest) AS newest_row, retention::text, r.names AS rollups
  FROM varve.tables
  JOIN pg_namespace n ON n.nspname = schema_name
  JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = table_name
  LEFT JOIN sizes s ON s.name = ${TABLE_NAME}
  LEFT JOIN rollups r ON r.source = c.oid
  ORDER BY time_column IS NULL, pg_total_relation_size(c.oid) DESC, 1`;

interface Segment {
  readonly zone: string;
  readonly rows: number;
  readonly bytes: number;
  readonly path: string | null;
  /** In seconds; NaN where there is no finite time. */
  readonly from: number;
  readonly to: number;
}

interface Span {
  readonly from: number;
  readonly length: number;
}

async function readSegments(connection: Connection, table: string): Promise<Segment[]> {
  const [result] = await connection.read(`
    SELECT zone, rows - deleted_rows AS rows, bytes, path, date_part('epoch', min_time) AS from, date_part('epoch', max_time) AS to
    FROM varve.segments WHERE ${TABLE_NAME} = '${table.replaceAll("'", "''")}' ORDER BY min_time`);
  return recordsOf<keyof Segment>(result).map(({ zone, path, ...texts }) => {
    const [rows, bytes, from, to] = [texts.rows, texts.bytes, texts.from, texts.to].map((text) => Number(text ?? NaN));
    return { zone: zone!, path, rows, bytes, from, to };
  });
}

function isTimed({ from, to }: Segment): boolean {
  return Number.isFinite(to - from);
}

function totals(segments: readonly Segment[]): string {
  const sum = (key: 'rows' | 'bytes'): number => segments.reduce((total, segment) => total + segment[key], 0);
  return `${count(segments.length, 'segment')} · ${count(sum('rows'), 'row')} · ${size(sum('bytes'))}`;
}

/** Segments that overlap in time go on different tracks. They come in order of their start. */
function tracksOf(segments: readonly Segment[]): Segment[][] {
  const tracks: Segment[][] = [];
  for (const segment of segments) {
    const free = tracks.findIndex((track) => track.at(-1)!.to < segment.from);
    (tracks[free >= 0 ? free : Math.min(tracks.length, MAX_TRACKS - 1)] ??= []).push(segment);
  }
  return tracks;
}

function segmentView({ from, to, rows, bytes, path }: Segment, span: Span): HTMLElement {
  const title = [`${instant(from)} to ${instant(to)}`, `${count(rows, 'row')}, ${size(bytes)}`, path ?? ''].join('\n');
  const percent = (length: number): string => `${(100 * length) / span.length}%`;
  return styled(element('div', { className: 'segment', title }), {
    left: percent(from - span.from),
    width: percent(to - from),
  });
}

function zoneView([zone, meaning]: [string, string], all: readonly Segment[], span: Span): HTMLElement {
  const segments = all.filter((segment) => segment.zone === zone);
  const drawn = segments.filter(isTimed).slice(-MAX_DRAWN);
  const tracks = tracksOf(drawn).map((track) =>
    element(
      'div',
      'track',
      track.map((segment) => segmentView(segment, span)),
    ),
  );
  return element(
    'div',
    `zone ${zone}`,
    element(
      'div',
      'bar',
      element('strong', '', zone),
      element('span', 'muted', meaning),
      element('span', 'end', totals(segments)),
    ),
    element('div', 'lane', tracks),
    drawn.length < segments.length &&
      element('p', 'muted', `${segments.length - drawn.length} not drawn: they have no finite times, or are too many.`),
  );
}

function timeline(segments: readonly Segment[]): HTMLElement {
  const timed = segments.filter(isTimed);
  const from = timed[0]?.from;
  const span = { from, length: timed.reduce((longest, { to }) => Math.max(longest, to - from), 1) };
  const ticks = Array.from({ length: TICKS + 1 }, (_, at) =>
    element('span', '', instant(from + (span.length * at) / TICKS)),
  );
  return element(
    'div',
    'card timeline',
    Object.entries(ZONES).map((zone) => zoneView(zone, segments, span)),
    element('div', 'axis muted', ticks),
  );
}

export class StoragePage extends Page {
  private readonly tables = new LiveTable('Tables', {
    remark: "The last day's growth is estimated from the rows' times",
    nothing: 'There are no tables that you may read.',
  });
  private readonly picker = element('select', { ariaLabel: 'Table', onchange: () => void this.refresh() });
  private readonly summary = element('span', 'muted end');
  private readonly content = element('div', '');
  private readonly segments = element(
    'section',
    { hidden: true },
    element('div', 'bar heading', element('h2', '', 'Segments of'), this.picker, this.summary),
    this.content,
  );
  /** The segments as last drawn, in JSON. */
  private drawn = '';

  constructor(private readonly connection: Connection) {
    super();
    this.element.append(this.tables.element, this.segments);
  }

  protected async load(): Promise<void> {
    const [tables] = await this.connection.read(TABLES);
    this.tables.show(tables);
    this.offer(recordsOf<'table'>(tables).map(({ table }) => table!));
    const table = this.picker.value;
    this.segments.hidden = !table;
    if (!table) return;
    const segments = await readSegments(this.connection, table);
    if (table !== this.picker.value || this.drawn === (this.drawn = JSON.stringify(segments))) return;
    fill(this.summary, `${totals(segments)} · times in UTC`);
    fill(this.content, timeline(segments));
  }

  /** An unchanged list is left alone, since the user may have it open. At first the largest table is chosen. */
  private offer(bySize: readonly string[]): void {
    const names = bySize.toSorted();
    const { value, options } = this.picker;
    const chosen = names.includes(value) ? value : bySize[0];
    if (names.join() === Array.from(options, ({ value }) => value).join()) return;
    fill(
      this.picker,
      names.map((name) => new Option(name, name, false, name === chosen)),
    );
  }
}
