/**
 * How plans refer to users' functions. The key holds all that the planner asks of a function, so any thread or node can
 * read a plan without the catalog. The call itself is an effect, and runs on the connection's thread.
 */
import type { Routine } from '../catalog/objects.ts';
import { recentResults } from '../types/memoized.ts';
import type { CallSite, FunctionDefinition } from './definition.ts';

const PREFIX = 'routine ';

type Facts = [oid: number, name: string, returnsSet: boolean, volatility: Routine['volatility'], strict: boolean];

const definitionFor = recentResults<FunctionDefinition>(10_000);

/** `name` has the schema's name before it, so that no rule takes the function for a built-in one. */
export function routineKey({ oid, returnsSet, volatility, strict }: Routine, name: string): string {
  return PREFIX + JSON.stringify([oid, name, returnsSet, volatility, strict] satisfies Facts);
}

export function routineByKey(key: string): FunctionDefinition | undefined {
  if (!key.startsWith(PREFIX)) return undefined;
  return definitionFor(key, () => {
    const [routine, name, returnsSet, volatility, strict] = JSON.parse(key.slice(PREFIX.length)) as Facts;
    const signature = { routine, name, volatility, strict, args: [], returns: 'any', doc: '' } as const;
    const bind = (site: CallSite): never => site.context.session!.bindRoutine(routine, site) as never;
    return { ...signature, kind: returnsSet ? 'set' : 'scalar', needsSession: true, effects: true, bind };
  });
}
