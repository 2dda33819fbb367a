/** Functions that are compiled from source at run time, and kept so that V8's work on them serves later queries. */
import { recentResults } from '../../types/memoized.ts';

const MOST_FUNCTIONS = 2048;

const kept = recentResults<object>(MOST_FUNCTIONS);
let compiled = 0;

/** `source` is a function expression made only of the caller's own fragments. It is asked for once for each key. */
export function generatedFunction<Made extends object>(key: string, source: () => string): Made {
  // V8 shares what it learns among functions with the same source, so each gets a number of its own.
  return kept(key, () => new Function(`return ${source()} // ${compiled++}`)() as object) as Made;
}
