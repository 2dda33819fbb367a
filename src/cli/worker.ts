/** The entry of each worker thread. */
import { fragmentTask } from '../exec/fragments/task.ts';
import { sortTask } from '../exec/sort/order.ts';
import { serveTasks } from '../runtime/pool.ts';
import { STORAGE_TASKS } from '../storage/tasks.ts';

export default serveTasks([...STORAGE_TASKS, fragmentTask, sortTask]);
