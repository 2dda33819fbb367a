/** The entry of each thread that runs queries and decodes input. */
import { parseTask } from '../statements/prepared.ts';
import { decodeCopyTask } from '../statements/copy-decode.ts';
import { fragmentTask, partitionTask } from '../exec/fragments/task.ts';
import { sortTask } from '../exec/sort/order.ts';
import { decodeMessagesTask } from '../ingest/kafka/messages.ts';
import { parseLinesTask, quoteLinesTask } from '../ingest/lines/task.ts';
import { serveTasks } from '../runtime/pool.ts';
import { encodeRowsTask } from '../wire/row-messages.ts';

export default serveTasks([
  fragmentTask,
  partitionTask,
  sortTask,
  parseTask,
  decodeCopyTask,
  encodeRowsTask,
  parseLinesTask,
  quoteLinesTask,
  decodeMessagesTask,
]);
