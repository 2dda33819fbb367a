/** The entry of the thread that talks to ZooKeeper. */
import { parentPort, workerData } from 'node:worker_threads';
import { serveKeeper } from '../cluster/keeper/keeper-thread.ts';

await serveKeeper(parentPort!, workerData);
