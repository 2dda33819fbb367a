/** The entry of each thread that reads and writes Parquet. */
import { serveTasks } from '../runtime/pool.ts';
import { STORAGE_TASKS } from '../storage/tasks.ts';

export default serveTasks(STORAGE_TASKS);
