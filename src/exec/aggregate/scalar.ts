/** Runs any aggregate through its scalar reducer. */
import type { AggregateFunction, CallSite, Reducer } from '../../functions/definition.ts';
import type { Value } from '../../types/value.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import { boxedVector, readerOf, vectorOf, type BoxedVector, type Vector } from '../../types/vector.ts';
import { compacted } from '../batches.ts';
import type { Accumulator, GroupRuns } from './accumulator.ts';

const STATE_BYTES = 128;
const KEPT_VALUE_BYTES = 32;

export class ScalarAccumulator implements Accumulator {
  readonly width = 1;
  protected readonly states: unknown[] = [];
  private readonly reducer: Reducer;
  private keptBytes = 0;

  constructor(
    private readonly definition: AggregateFunction,
    private readonly site: CallSite,
  ) {
    this.reducer = definition.reducer(site);
  }

  get bytes(): number {
    return this.states.length * STATE_BYTES + this.keptBytes;
  }

  reserve(groups: number): void {
    while (this.states.length < groups) this.states.push(this.reducer.start());
  }

  add(args: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const { states, reducer } = this;
    const { keepsInput, strict = true } = this.definition;
    const types = this.site.argTypes.slice(this.site.argTypes.length - args.length);
    const readers = args.map((vector, position) => readerOf(vector, types[position]));
    const values = new Array<Value>(args.length);
    for (let run = 0; run < groups.length; run++) {
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      for (let row = bounds ? bounds[2 * run] : run; row < end; row++) {
        let skip = false;
        for (let position = 0; position < readers.length; position++) {
          if ((values[position] = readers[position](row)) === null) skip = strict;
        }
        if (!skip) states[groups[run]] = reducer.add(states[groups[run]], ...(values as never[]));
      }
    }
    if (keepsInput) {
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
