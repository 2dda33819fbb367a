/** The work on a request's text, which is done on a worker. */
import { defineTask } from '../../runtime/pool.ts';
import { shareVector } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import { vectorOf } from '../../types/vector.ts';
import { unpack, type Body } from '../bodies.ts';
import { parseLines, type Precision } from './parse.ts';
import type { RejectedLine } from './points.ts';

const LF = 10;

export const parseLinesTask = defineTask(
  'parseLines',
  ({ body, precision, now }: { body: Body; precision: Precision; now: bigint }) =>
    parseLines(unpack(body), precision, now),
);

/** The text and the number of each of the lines, which come in their order. */
export const quoteLinesTask = defineTask(
  'quoteLines',
  ({ body, lines }: { body: Body; lines: readonly RejectedLine[] }) => {
    const bytes = unpack(body);
    let [number, at] = [1, 0];
    const numbers = Int32Array.from(lines, ({ start }) => {
      for (; at < start; at++) if (bytes[at] === LF) number++;
      return number;
    });
    const texts = lines.map(({ start, end }) => bytes.subarray(start, end));
    return { numbers, texts: shareVector(vectorOf(texts, T.bytea)) };
  },
);
