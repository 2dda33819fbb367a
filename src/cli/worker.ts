/** The entry of each worker thread. */
import { serveTasks } from '../runtime/pool.ts';

export default serveTasks([]);
