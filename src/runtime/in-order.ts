/**
 * Maps a stream with up to `depth` results under way at once, and yields them in order. A result that is ready at
 * once, with none before it, is passed on without reading ahead. The earliest failure is the one thrown.
 */
export async function* mapInOrder<Item, Result>(
  items: AsyncIterable<Item>,
  depth: number,
  map: (item: Item) => Result | Promise<Result>,
): AsyncGenerator<Result> {
  const pending: (Result | Promise<Result>)[] = [];
  let awaiting = false;
  try {
    for await (const item of items) {
      const result = map(item);
      // It may fail before its turn comes, or never have one.
      if (result instanceof Promise) result.catch(() => {});
      pending.push(result);
      awaiting = true;
      while (pending.length >= depth || (pending.length > 0 && !(pending[0] instanceof Promise)))
        yield pending.shift()!;
      awaiting = false;
    }
  } catch (error) {
    if (!awaiting) yield* pending;
    throw error;
  }
  yield* pending;
}
