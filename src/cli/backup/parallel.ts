import { allEnded } from '../../runtime/promises.ts';

/** Each holds a file in memory. */
const PARALLEL_FILES = 4;

/** Works on several items at a time. After a failure it starts no more. */
export async function inParallel<Item>(items: readonly Item[], work: (item: Item) => Promise<void>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    try {
      while (next < items.length) await work(items[next++]);
    } catch (error) {
      next = items.length;
      throw error;
    }
  };
  await allEnded(Array.from({ length: PARALLEL_FILES }, worker));
}
