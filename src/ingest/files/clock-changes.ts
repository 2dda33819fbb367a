/** Local times that a change of the clocks repeats or skips. The server would silently give two of them one instant. */
import { SECONDS_PER_DAY } from '../../types/datetime/calendar.ts';
import { formatOffset } from '../../types/datetime/zone-rules.ts';
import type { Zone } from '../../types/datetime/zone.ts';
import { DATE_LENGTH } from './dates.ts';
import { ImportError, shown, type CellReader, type ReadOptions } from './source.ts';

const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d+)?)$/;

/** Makes `read` state the offset of each time that needs one, as `choice` says, and refuse it if there is no choice. */
export function acrossClockChanges(read: CellReader, zone: Zone, choice: ReadOptions['clockChange']): CellReader {
  /** The day last seen, and the zone's offsets just before and after it. */
  let [day, offsets] = ['none', [0, 0]];
  /** The previous row's time if it was a repeated one, and whether the clocks had gone back by then. */
  let previous: { seconds: number; isLater: boolean } | undefined;
  let lastText = '';

  function offsetFor(text: string, line: number): number | undefined {
    if (!text.startsWith(day)) {
      day = text.slice(0, DATE_LENGTH).padEnd(DATE_LENGTH);
      const midnight = Date.parse(day) / 1000 || 0;
      offsets = [-1, 2].map((days) => zone.offsetAt(midnight + days * SECONDS_PER_DAY));
    }
    const [before, after] = offsets;
    const local = before !== after && LOCAL_TIME.exec(text);
    if (!local) return undefined;
    const seconds = Date.parse(`${local[1]}T${local[2]}Z`) / 1000;
    const fitting = offsets.filter((offset) => zone.offsetAt(Math.floor(seconds) - offset) === offset);
    if (fitting.length === 1) return undefined;
    const place = `line ${line}: ${shown(text)}`;
    if (!choice)
      throw new ImportError(
        fitting.length === 0
          ? `${place} does not exist, because the clocks go forward then. Check --timezone, or give --clock-change later.`
          : `${place} is ambiguous: the clocks go back then, so it comes twice. Give --clock-change in-order if the ` +
              'rows are in order of time, or else --clock-change earlier or later.',
      );
    if (choice === 'earlier') return Math.max(before, after);
    if (choice === 'later' || fitting.length === 0) return Math.min(before, after);
    const goesBack = previous !== undefined && seconds <= previous.seconds;
    if (previous ? goesBack && previous.isLater : lastText > text && lastText.startsWith(day))
      throw new ImportError(`${place} is not in order of time, so --clock-change in-order cannot place it.`);
    previous = { seconds, isLater: goesBack || previous?.isLater === true };
    return previous.isLater ? after : before;
  }

  return (cell, line) => {
    const text = read(cell, line);
    if (text === undefined) return undefined;
    const offset = offsetFor(text, line);
    lastText = text;
    if (offset !== undefined) return text + formatOffset(offset);
    previous = undefined;
    return text;
  };
}
