/** One table's segments along its time column, zone by zone. */
import type { Connection } from './connection.ts';
import { element, emptyNote, fill, styled } from './dom.ts';
import { count, instant, size } from './format.ts';
import { recordsOf } from './messages.ts';

const ZONES = {
  log: 'Committed rows in the log and in memory',
  'pre-shared': 'Small, fresh Parquet files',
  shared: 'Compacted Parquet files',
};
const MAX_DRAWN = 2000;
const MAX_TRACKS = 24;
const TICKS = 4;

const TABLE_NAME = `format('%I.%I', schema_name, table_name)`;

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

export class StoragePage {
  private readonly picker = element('select', { ariaLabel: 'Table', onchange: () => void this.refresh() });
  private readonly summary = element('span', 'muted end');
  private readonly content = element('div', '');
  readonly element = element(
    'main',
    'page',
    element('div', 'bar', element('h2', '', 'Segments of'), this.picker, this.summary),
    this.content,
  );

  constructor(private readonly connection: Connection) {}

  async refresh(): Promise<void> {
    try {
      await this.listTables();
      const table = this.picker.value;
      if (!table) return fill(this.content, emptyNote('There are no tables that you may read.'));
      const segments = await readSegments(this.connection, table);
      if (table !== this.picker.value) return;
      fill(this.summary, `${totals(segments)} · times in UTC`);
      fill(this.content, timeline(segments));
    } catch (error) {
      fill(this.content, emptyNote((error as Error).message));
    }
  }

  /** An unchanged list is left alone, since the user may have it open. */
  private async listTables(): Promise<void> {
    const [tables] = await this.connection.read(
      `SELECT ${TABLE_NAME} AS name FROM varve.tables ORDER BY time_column IS NULL, 1`,
    );
    const names = recordsOf<'name'>(tables).map(({ name }) => name!);
    const { value: chosen, options } = this.picker;
    if (names.join() === Array.from(options, ({ value }) => value).join()) return;
    fill(
      this.picker,
      names.map((name) => new Option(name, name, false, name === chosen)),
    );
  }
}
