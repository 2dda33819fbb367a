/** Draws a result over its first time column: a line for each number column and each value of the other columns. */
import uPlot from 'uplot';
import { element, emptyNote, watchSize } from './dom.ts';
import { instant } from './format.ts';
import { cellsOf, type Cell, type Kind, type Result } from './messages.ts';

// prettier-ignore
const COLORS = [
  '#2a9d8f', '#e08a1e', '#3f7fd0', '#d1495b', '#8e6bc9', '#6a9f3a',
  '#d667b0', '#9c7a54', '#31b0d5', '#b5a61f', '#7c8796', '#e76f3c',
];
const LEGEND_PIXELS = 56;
const DATE = '\n{YYYY}-{MM}-{DD}';
/** From which step, in seconds; the label; and what is added to it when the year, the month or the day changes. */
const TIME_LABELS = [
  [365 * 86_400, '{YYYY}', null, null, null, null, null, null, 1],
  [28 * 86_400, '{MMM}', '\n{YYYY}', null, null, null, null, null, 1],
  [86_400, '{MMM} {D}', '\n{YYYY}', null, null, null, null, null, 1],
  [60, '{HH}:{mm}', DATE, null, DATE, null, null, null, 1],
  [1, '{HH}:{mm}:{ss}', DATE, null, DATE, null, null, null, 1],
  [0.001, '{mm}:{ss}.{fff}', DATE, null, DATE, null, null, null, 1],
];
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?: ([\d:.]+)(?:([-+]\d\d)(:\d\d)?(?::\d\d)?)?)?$/;

/** The points of each line, by time in seconds. */
type Lines = Map<string, Map<number, number | null>>;

/** A time without a zone counts as UTC. NaN for what has no place on an axis. */
function seconds(cell: Cell): number {
  const [, date, time = '00:00:00', hours = '+00', minutes = ':00'] = ISO_TIME.exec(cell ?? '') ?? [];
  return Date.parse(`${date}T${time}${hours}${minutes}`) / 1000;
}

function positionsOf({ columns }: Result, kind: Kind): number[] {
  return columns.flatMap((column, at) => (column.kind === kind ? at : []));
}

/** Stops at one line more than can be drawn. */
function linesOf(result: Result): Lines {
  const [[time], numbers, labels] = (['time', 'number', 'text'] as const).map((kind) => positionsOf(result, kind));
  const lines: Lines = new Map();
  for (const cells of time === undefined ? [] : result.rows.map(cellsOf)) {
    const x = seconds(cells[time]);
    if (Number.isNaN(x)) continue;
    const key = labels.map((at) => cells[at] ?? 'NULL');
    for (const at of numbers) {
      const { name } = result.columns[at];
      const column = numbers.some((other) => other < at && result.columns[other].name === name)
        ? `${name} ${at + 1}`
        : name;
      const label = (numbers.length > 1 || key.length === 0 ? [...key, column] : key).join(' · ');
      if (!lines.has(label) && lines.size <= COLORS.length) lines.set(label, new Map());
      const y = Number(cells[at] ?? NaN);
      lines.get(label)?.set(x, Number.isFinite(y) ? y : null);
    }
  }
  return lines;
}

function aligned(points: Map<number, number | null>): uPlot.AlignedData {
  const times = [...points.keys()].sort((a, b) => a - b);
  return [times, times.map((time) => points.get(time))];
}

function optionsFor(labels: readonly string[], hidden: Set<string>): uPlot.Options {
  const line = { stroke: '#8884', width: 1 };
  const axis = { stroke: getComputedStyle(document.body).color, grid: line, ticks: line };
  return {
    width: 0,
    height: 0,
    tzDate: (time) => uPlot.tzDate(new Date(1000 * time), 'UTC'),
    axes: [
      { ...axis, space: 80, values: TIME_LABELS },
      { ...axis, size: 70 },
    ],
    series: [
      { label: 'UTC', value: (_, time: number | null) => (time === null ? '' : instant(time)) },
      ...labels.map((label, at) => ({ label, stroke: COLORS[at], width: 1.5, show: !hidden.has(label) })),
    ],
    hooks: {
      setSeries: [({ series }) => labels.forEach((label, at) => hidden[series[at + 1].show ? 'delete' : 'add'](label))],
    },
  };
}

/** `hidden` has the labels of the lines that the user has switched off, and is kept up to date. */
export function chart(result: Result, hidden: Set<string>): HTMLElement {
  const lines = linesOf(result);
  if (lines.size === 0) return emptyNote('A chart needs rows with a time column and a number column.');
  const drawn = [...lines].slice(0, COLORS.length);
  const view = element('div', 'chart');
  const data = uPlot.join(drawn.map(([, points]) => aligned(points)));
  const plot = new uPlot(
    optionsFor(
      drawn.map(([label]) => label),
      hidden,
    ),
    data,
    view,
  );
  if (lines.size > drawn.length) view.append(element('p', 'caveat', `Only the first ${drawn.length} lines are drawn.`));
  const fit = (): void => plot.setSize({ width: view.clientWidth, height: view.clientHeight - LEGEND_PIXELS });
  watchSize(view, fit, () => plot.destroy());
  return view;
}
