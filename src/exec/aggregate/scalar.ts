/** Runs any aggregate through its scalar reducer. */
import { serialize } from 'node:v8';
import { keyOf, type AggregateFunction, type CallSite, type Reducer } from '../../functions/definition.ts';
import type { Interrupt } from '../../runtime/interrupt.ts';
import type { Value } from '../../types/value.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import { boxedVector, readerOf, vectorOf, type BoxedVector, type Vector } from '../../types/vector.ts';
import { compacted } from '../batches.ts';
import { loopKey, operandOf, runLoop, type LoopTemplate } from '../expr/row-loops.ts';
import { DONE, takeTurns, type Task } from '../task.ts';
import type { Accumulator, GroupRuns } from './accumulator.ts';

const STATE_BYTES = 128;
const KEPT_VALUE_BYTES = 32;
const FIRST_SAMPLE_ROWS = 16_384;
const SAMPLED_STATES = 8;
/** An object takes about this many times the bytes of its serial form. */
const HEAP_FACTOR = 4;
const GROUPS_PER_TURN = 64;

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
  private stateBytes = STATE_BYTES;
  private taken = 0;
  private takenAtSample = FIRST_SAMPLE_ROWS / 2;
  private results: Value[] = [];

  constructor(
    private readonly definition: AggregateFunction,
    private readonly site: CallSite,
  ) {
    this.reducer = definition.reducer(site);
    this.loop = { key: loopKey(keyOf(definition), site.argTypes), strict: definition.strict !== false };
  }

  get bytes(): number {
    return this.states.length * this.stateBytes + this.keptBytes;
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
    } else {
      this.sample(args[0]?.length ?? 0);
    }
  }

  state(groups: number): Vector[] {
    return [boxedVector(this.states.slice(0, groups) as Value[], null)];
  }

  merge([state]: readonly Vector[], groups: Int32Array): void {
    const { values } = state as BoxedVector;
    groups.forEach((group, row) => (this.states[group] = this.reducer.merge(this.states[group], values[row])));
    if (!this.definition.keepsInput) this.sample(groups.length);
  }

  prepare(groups: number, directArgs: readonly Vector[], interrupt: Interrupt): Task {
    return groups > GROUPS_PER_TURN ? this.computeInTurns(groups, directArgs, interrupt) : DONE;
  }

  private *computeInTurns(groups: number, directArgs: readonly Vector[], interrupt: Interrupt): Task {
    for (let end = GROUPS_PER_TURN; end < groups; end += GROUPS_PER_TURN) {
      this.computeResults(end, directArgs);
      yield* takeTurns(interrupt);
    }
  }

  finish(groups: number, directArgs: readonly Vector[]): Vector {
    this.computeResults(groups, directArgs);
    const { results } = this;
    this.results = [];
    return vectorOf(results, this.site.returnType);
  }

  private computeResults(end: number, directArgs: readonly Vector[]): void {
    const readers = directArgs.map((vector, position) => readerOf(vector, this.site.argTypes[position]));
    for (let group = this.results.length; group < end; group++)
      this.results.push(this.reducer.finish(this.states[group], ...(readers.map((read) => read(group)) as never[])));
  }

  /** A state such as a sketch grows for a while, so a few are measured whenever the input has doubled. */
  private sample(rows: number): void {
    if ((this.taken += rows) < 2 * this.takenAtSample) return;
    this.takenAtSample = this.taken;
    const { states } = this;
    const some = Array.from(
      { length: SAMPLED_STATES },
      (_, at) => states[Math.floor((at * states.length) / SAMPLED_STATES)],
    );
    const bytes = some.reduce<number>((sum, state) => sum + serialize(state).length, 0);
    this.stateBytes = Math.max(STATE_BYTES, (HEAP_FACTOR * bytes) / SAMPLED_STATES);
  }
}
