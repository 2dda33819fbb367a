/** Runs any aggregate through its scalar reducer. */
import { keyOf, type AggregateFunction, type CallSite, type Reducer } from '../../functions/definition.ts';
import type { Value } from '../../types/value.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import { boxedVector, readerOf, vectorOf, type BoxedVector, type Vector } from '../../types/vector.ts';
import { compacted } from '../batches.ts';
import { loopKey, operandOf, runLoop, type LoopTemplate } from '../expr/row-loops.ts';
import type { Accumulator, GroupRuns } from './accumulator.ts';

const STATE_BYTES = 128;
const KEPT_VALUE_BYTES = 32;

const ADD: LoopTemplate = {
  name: 'add',
  parameters: 'groups, bounds, states, reducer',
  code: (args) => `
    for (let run = 0; run < groups.length; run++) {
      const end = bounds !== null ? bounds[2 * run + 1] : run + 1;
      let state = states[groups[run]];
      for (let row = bounds !== null ? bounds[2 * run] : run; row < end; row++)
        if (skipped === null || skipped[row] === 0) state = reducer.add(state, ${args});
      states[groups[run]] = state;
    }`,
};

export class ScalarAccumulator implements Accumulator {
  readonly width = 1;
  protected readonly states: unknown[] = [];
  private readonly reducer: Reducer;
  private readonly loop: { readonly key: string; readonly strict: boolean };
  private keptBytes = 0;

  constructor(
    private readonly definition: AggregateFunction,
    private readonly site: CallSite,
  ) {
    this.reducer = definition.reducer(site);
    this.loop = { key: loopKey(keyOf(definition), site.argTypes), strict: definition.strict !== false };
  }

  get bytes(): number {
    return this.states.length * STATE_BYTES + this.keptBytes;
  }

  reserve(groups: number): void {
    while (this.states.length < groups) this.states.push(this.reducer.start());
  }

  add(args: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const types = this.site.argTypes.slice(this.site.argTypes.length - args.length);
    const operands = args.map((vector, position) => operandOf(vector, types[position]));
    runLoop(ADD, this.loop, operands, args[0]?.length ?? groups.length, groups, bounds, this.states, this.reducer);
    if (this.definition.bytesPerRow) {
      this.keptBytes += this.definition.bytesPerRow * args[0].length;
    } else if (this.definition.keepsInput) {
      for (const vector of args) this.keptBytes += vectorBytes(compacted(vector)) + KEPT_VALUE_BYTES * vector.length;
    }
  }

  state(groups: number): Vector[] {
    return [boxedVector(this.states.slice(0, groups) as Value[], null)];
  }

  merge([state]: readonly Vector[], groups: Int32Array): void {
    const { values } = state as BoxedVector;
    groups.forEach((group, row) => (this.states[group] = this.reducer.merge(this.states[group], values[row])));
  }

  finish(groups: number, directArgs: readonly Vector[]): Vector {
    const readers = directArgs.map((vector, position) => readerOf(vector, this.site.argTypes[position]));
    const resultOf = (group: number): Value =>
      this.reducer.finish(this.states[group], ...(readers.map((read) => read(group)) as never[]));
    return vectorOf(
      Array.from({ length: groups }, (_, group) => resultOf(group)),
      this.site.returnType,
    );
  }
}
