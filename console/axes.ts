/** The chart's axes. The library's own time axis goes through the browser's zone, and is wrong where that changes its clocks. */
import type uPlot from 'uplot';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const YEAR = 365.25 * DAY;
const MONTH = YEAR / 12;
/** The distances between ticks, in seconds. */
const STEPS = [
  [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  [1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  [1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  [1, 2, 7, 14].map((days) => days * DAY),
  [1, 2, 3, 6].map((months) => months * MONTH),
  [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000].map((years) => years * YEAR),
].flat();
const CHARACTER_PIXELS = 7.5;
const TICK_PIXELS = 20;

function timeTicks(from: number, to: number, step: number): number[] {
  const start = new Date(1000 * from);
  const months = Math.round(step / MONTH);
  const isMonthly = step >= MONTH;
  const first = Math.floor(isMonthly ? (12 * start.getUTCFullYear() + start.getUTCMonth()) / months : from / step);
  const tick = (at: number): number => (isMonthly ? new Date(0).setUTCFullYear(0, at * months, 1) / 1000 : at * step);
  const ticks: number[] = [];
  for (let at = first; tick(at) <= to; at++) if (tick(at) >= from) ticks.push(tick(at));
  return ticks;
}

/** The date stands under the first time of each day. */
function timeLabels(ticks: readonly number[], step: number): string[] {
  const parts = ticks.map((tick) => new Date(Math.round(1000 * tick)).toISOString().split('T'));
  return parts.map(([date, clock], at) => {
    if (step >= DAY) return date.slice(0, step >= YEAR ? -6 : step >= MONTH ? -3 : undefined);
    const time = clock.slice(0, step >= MINUTE ? 5 : step >= 1 ? 8 : 12);
    return date === parts[at - 1]?.[0] ? time : `${time}\n${date}`;
  });
}

/** Shows all the digits that a double holds for sure, and an exponent where there would be too many zeros. */
export function numberText(value: number, significant = 15): string {
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size > 0 && size < 1e-7) ? 'scientific' : 'standard';
  return (value + 0).toLocaleString('en', { notation, maximumSignificantDigits: significant });
}

export function axes(): uPlot.Axis[] {
  const line = { stroke: '#8884', width: 1 };
  const look = { stroke: getComputedStyle(document.body).color, grid: line, ticks: line };
  return [
    {
      ...look,
      space: 85,
      incrs: STEPS,
      splits: (_plot, _axis, from, to, step) => timeTicks(from, to, step),
      values: (_plot, ticks, _axis, _space, step) => timeLabels(ticks, step),
    },
    {
      ...look,
      values: (_plot, ticks) => ticks.map((tick) => numberText(tick)),
      size: (_plot, labels) =>
        TICK_PIXELS + CHARACTER_PIXELS * Math.max(3, ...(labels ?? []).map(({ length }) => length)),
    },
  ];
}
