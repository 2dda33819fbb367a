/** Writes OTLP's metrics beside Prometheus's samples, and its logs to a table of their own. */
import type { StatementContext } from '../../statements/context.ts';
import { batchBytes, sliceBatch, takeBatch } from '../../types/vector-ops.ts';
import type { Body } from '../bodies.ts';
import { writeOrReject } from '../dead-letters.ts';
import { createIfAbsent, lockFixedTable, mergeInto } from '../fixed-tables.ts';
import { plusDropped, type Dropped } from '../prometheus/samples.ts';
import type { SampleWriter, Written } from '../prometheus/write.ts';
import { retrying } from '../writing.ts';
import type { Format } from './decode.ts';
import { decodeLogsTask, LOG_COLUMNS } from './logs.ts';
import { decodeMetricsTask } from './metrics.ts';

const LOGS_DEFINITION = `
  CREATE TABLE otel.logs (
    ${Object.entries(LOG_COLUMNS)
      .map((column) => column.join(' '))
      .join(', ')},
    UNIQUE NULLS NOT DISTINCT (service, time, request_hash, record_number) WITH (points))`;

export async function writeMetrics(
  body: Body,
  format: Format,
  writer: SampleWriter,
  context: StatementContext,
): Promise<Written> {
  const decoding = context.pool.run(decodeMetricsTask, { body, format, seed: writer.seed });
  const { samples, rows } = await context.interrupt.race(decoding);
  return writer.write(
    samples,
    async (positions) => ({ rows: takeBatch(rows, Int32Array.from(positions)), invalid: new Map() }),
    context,
  );
}

export async function writeLogs(body: Body, format: Format, context: StatementContext): Promise<Dropped | undefined> {
  const rows = await context.interrupt.race(context.pool.run(decodeLogsTask, { body, format, now: context.startedAt }));
  return retrying(context, async () => {
    context.memory.reserve(batchBytes(rows));
    await createIfAbsent('otel', 'logs', [LOGS_DEFINITION], context);
    const logs = await lockFixedTable('otel', 'logs', LOG_COLUMNS, context.session.currentRole, context);
    let dropped: Dropped | undefined;
    await writeOrReject(
      context,
      rows.length,
      async (start, end) => void (await mergeInto(logs, sliceBatch(rows, start, end), 'nothing', context)),
      (_, { message }) => (dropped = plusDropped(dropped, 1, message)),
    );
    return dropped;
  });
}
