/** Writes messages of line protocol to the tables that their lines name, as a request over HTTP would. */
import type { StatementContext } from '../../statements/context.ts';
import { LF } from '../../types/utf8.ts';
import type { Precision } from '../lines/parse.ts';
import type { RejectedLine } from '../lines/points.ts';
import { writePoints } from '../lines/write.ts';
import { messageAt, type ParsedRun } from './formats/lines.ts';
import { bytesAt, type Delivery, type Messages, type Rejection, type Written } from './messages.ts';
import { parseMessagesTask } from './tasks.ts';

const PRECISIONS: Readonly<Record<string, Precision>> = { unix: 's', unix_ms: 'ms', unix_us: 'us' };

/** Each line counts as an event, by its number in its message. */
function locate(lines: readonly RejectedLine[], { first, starts }: ParsedRun, { values }: Messages): Rejection[] {
  let [current, counted, event] = [-1, 0, 1];
  return lines
    .toSorted((a, b) => a.start - b.start)
    .map(({ start, reason }) => {
      const at = messageAt(starts, start);
      if (at !== current) [current, counted, event] = [at, 0, 1];
      const text = bytesAt(values, first + at)!;
      for (; counted < start - starts[at]; counted++) if (text[counted] === LF) event++;
      return { message: first + at, event, reason };
    });
}

export async function deliverPoints({ messages, settings }: Delivery, context: StatementContext): Promise<Written> {
  const precision = PRECISIONS[settings.timestamp_format ?? ''] ?? 'ns';
  const { runs, rejections } = await context.pool.run(parseMessagesTask, {
    messages,
    precision,
    now: context.startedAt,
  });
  const located: Rejection[][] = [];
  let rows = 0;
  for (const run of runs) {
    const refused = await writePoints(run.points, context);
    rows += run.points.reduce((sum, { length }) => sum + length, 0) - refused.length;
    located.push(locate([...run.rejected, ...refused], run, messages));
  }
  return { rows, rejections: [rejections, ...located].flat() };
}
