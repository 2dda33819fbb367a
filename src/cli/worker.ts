/** The entry of each thread that runs queries and decodes input. */
import { decodeCopyTask } from '../statements/copy-decode.ts';
import { fragmentTask } from '../exec/exchange/worker.ts';
import { sortTask } from '../exec/sort/order.ts';
import { KAFKA_TASKS } from '../ingest/kafka/tasks.ts';
import { parseLinesTask, quoteLinesTask } from '../ingest/lines/task.ts';
import { decodeLogsTask } from '../ingest/otlp/logs.ts';
import { decodeMetricsTask } from '../ingest/otlp/metrics.ts';
import { decodeReadTask, encodeReadTask } from '../ingest/prometheus/read-messages.ts';
import { decodeWriteTask, describeSeriesTask } from '../ingest/prometheus/remote-write.ts';
import { serveTasks } from '../runtime/pool.ts';
import { encodeRowsTask } from '../wire/row-messages.ts';
import { outlineTask, parseTask } from '../statements/script/parse.ts';
import { plainRowsTask } from '../statements/script/plain-rows.ts';
import { readParametersTask } from '../wire/parameters.ts';

export default serveTasks([
  fragmentTask,
  sortTask,
  outlineTask,
  parseTask,
  plainRowsTask,
  readParametersTask,
  decodeCopyTask,
  encodeRowsTask,
  parseLinesTask,
  quoteLinesTask,
  decodeWriteTask,
  describeSeriesTask,
  decodeReadTask,
  encodeReadTask,
  decodeMetricsTask,
  decodeLogsTask,
  ...KAFKA_TASKS,
]);
