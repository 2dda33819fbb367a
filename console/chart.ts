/** Draws a result over its first time column: a line for each number column and each value of the other columns. */
import uPlot from 'uplot';
import { axes, numberText } from './axes.ts';
import { element, emptyNote, watchSize } from './dom.ts';
import { count, instant } from './format.ts';
import { cellsOf, type Cell, type Kind, type Result } from './messages.ts';

// prettier-ignore
const COLORS = [
  '#2a9d8f', '#e08a1e', '#3f7fd0', '#d1495b', '#8e6bc9', '#6a9f3a',
  '#d667b0', '#9c7a54', '#31b0d5', '#b5a61f', '#7c8796', '#e76f3c',
];
const MIN_PLOT_PIXELS = 140;
const LONE_TIME_MARGIN = 3600;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?: ([\d:.]+)(?:([-+]\d\d)(:\d\d)?(?::\d\d)?)?)?$/;

/** The points of each line, by time in seconds. */
type Lines = Map<string, Map<number, number | null>>;

/** What the user has done to a chart, which a chart of the next result takes over. */
export interface ChartState {
  /** The labels of the lines that are switched off. */
  readonly hidden: Set<string>;
  zoom?: { min: number; max: number };
}

/** A time without a zone counts as UTC. NaN for what has no place on an axis. */
function seconds(cell: Cell): number {
  const [, date, time = '00:00:00', hours = '+00', minutes = ':00'] = ISO_TIME.exec(cell ?? '') ?? [];
  return Date.parse(`${date}T${time}${hours}${minutes}`) / 1000;
}

function positionsOf({ columns }: Result, kind: Kind): number[] {
  return columns.flatMap((column, at) => (column.kind === kind ? at : []));
}

/** Stops at one line more than can be drawn. Counts the rows whose time has no place, and the values that later ones hide. */
function linesOf(result: Result): { lines: Lines; timeless: number; covered: number } {
  const [[time], numbers, labels] = (['time', 'number', 'text'] as const).map((kind) => positionsOf(result, kind));
  const lines: Lines = new Map();
  let [timeless, covered] = [0, 0];
  for (const cells of time === undefined ? [] : result.rows.map(cellsOf)) {
    const x = seconds(cells[time]);
    if (Number.isNaN(x)) {
      timeless++;
      continue;
    }
    const key = labels.map((at) => cells[at] ?? 'NULL');
    for (const at of numbers) {
      const { name } = result.columns[at];
      const column = numbers.some((other) => other < at && result.columns[other].name === name)
        ? `${name} ${at + 1}`
        : name;
      const label = (numbers.length > 1 || key.length === 0 ? [...key, column] : key).join(' · ');
      if (!lines.has(label) && lines.size <= COLORS.length) lines.set(label, new Map());
      const y = Number(cells[at] ?? NaN);
      if (lines.get(label)?.has(x)) covered++;
      lines.get(label)?.set(x, Number.isFinite(y) ? y : null);
    }
  }
  return { lines, timeless, covered };
}

function aligned(points: Map<number, number | null>): uPlot.AlignedData {
  const times = [...points.keys()].sort((a, b) => a - b);
  return [times, times.map((time) => points.get(time))];
}

function optionsFor(labels: readonly string[], times: ArrayLike<number>, state: ChartState): uPlot.Options {
  const { hidden } = state;
  const value = (_: uPlot, y: number | null): string => (y === null ? '' : numberText(y));
  const keepZoom = ({ scales: { x } }: uPlot): void => {
    const isZoomed = x.min! > times[0] || x.max! < times[times.length - 1];
    state.zoom = isZoomed ? { min: x.min!, max: x.max! } : undefined;
  };
  return {
    width: 0,
    height: 0,
    // The library would put a single time at the start of a thousand days.
    ...(times.length === 1 && { scales: { x: { range: [times[0] - LONE_TIME_MARGIN, times[0] + LONE_TIME_MARGIN] } } }),
    axes: axes(),
    padding: [12, 36, 0, 0],
    series: [
      { label: 'UTC', value: (_, time: number | null) => (time === null ? '' : instant(time)) },
      ...labels.map((label, at) => ({ label, value, stroke: COLORS[at], width: 1.5, show: !hidden.has(label) })),
    ],
    hooks: {
      setSeries: [({ series }) => labels.forEach((label, at) => hidden[series[at + 1].show ? 'delete' : 'add'](label))],
      setScale: [keepZoom],
    },
  };
}

/** The chart starts from `state`, and keeps it up to date. */
export function chart(result: Result, state: ChartState): HTMLElement {
  const { lines, timeless, covered } = linesOf(result);
  if (lines.size === 0) return emptyNote('A chart needs rows with a time column and a number column.');
  const drawn = [...lines].slice(0, COLORS.length);
  const caveats = [
    lines.size > drawn.length && `Only the first ${drawn.length} lines are drawn.`,
    covered > 0 &&
      `Not drawn: ${count(covered, 'value')} with the same time as a later row. Aggregate them, or select a text column that tells them apart.`,
    timeless > 0 && `Not drawn: ${count(timeless, 'row')} without a time that fits on the axis.`,
  ];
  const notes = element(
    'div',
    'caveats',
    caveats.map((text) => text && element('p', 'caveat', text)),
  );
  const view = element('div', 'chart', notes);
  const { zoom } = state;
  const data = uPlot.join(drawn.map(([, points]) => aligned(points)));
  const plot = new uPlot(
    optionsFor(
      drawn.map(([label]) => label),
      data[0],
      state,
    ),
    data,
    view,
  );
  if (zoom) plot.setScale('x', zoom);
  const legend = view.querySelector<HTMLElement>('.u-legend')!;
  const fit = (): void => {
    plot.root.style.width = `${view.clientWidth}px`;
    const height = Math.max(MIN_PLOT_PIXELS, view.clientHeight - notes.offsetHeight - legend.offsetHeight - 8);
    plot.setSize({ width: view.clientWidth, height });
  };
  watchSize(view, fit, () => plot.destroy());
  return view;
}
