import { createContext, Script, type Context } from 'node:vm';
import { SqlError } from '../../../types/errors.ts';

const CALL = new Script('search()');
let context: Context | undefined;

/** Stops a search that has no pause of its own. Whatever it was changing is left half done. */
export function withinTime<Result>(milliseconds: number, search: () => Result): Result {
  context ??= createContext();
  context.search = search;
  try {
    return CALL.runInContext(context, { timeout: Math.ceil(milliseconds) }) as Result;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new SqlError('54000', 'regular expression takes too long on one text');
  } finally {
    context.search = undefined;
  }
}
