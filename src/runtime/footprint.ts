/**
 * Keeps each thread's garbage in proportion to the server's memory.
 *
 * malloc keeps for a thread about the most that it has ever held, garbage included. So left alone, resident memory
 * rises for as long as some thread has yet to meet its worst moment. With the default memory these bounds are no
 * tighter than V8's own, but for arrays of megabytes.
 */
import { getHeapStatistics } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { ResourceLimits } from 'node:worker_threads';
import { mapSharedArraysFrom } from '../types/shared.ts';
import { setV8Flag } from './v8-flags.ts';

/** Of the server's memory, for each thread. */
const YOUNG_HEAP_SHARE = 1 / 32;
const DEAD_BUFFERS_SHARE = 1 / 64;
/** Shared arrays from this size are mapped, so they stay far fewer than the system allows. */
const MAPPED_SHARE = 1 / 2048;
const USUAL_YOUNG_HEAP_MB = 48;

export function workerLimits(memory: number): ResourceLimits {
  const megabytes = (YOUNG_HEAP_SHARE * memory) / 2 ** 20;
  return megabytes < USUAL_YOUNG_HEAP_MB ? { maxYoungGenerationSizeMb: megabytes } : {};
}

/** Each thread makes one. */
export class Footprint {
  private readonly collect: NodeJS.GCFunction;
  /** The least that the thread's buffers have come to since it last collected. */
  private least = Infinity;

  constructor(private readonly memory: number) {
    mapSharedArraysFrom(MAPPED_SHARE * memory);
    setV8Flag('collectOnRequest');
    this.collect = runInNewContext('gc') as NodeJS.GCFunction;
  }

  /** Call this between tasks, when their buffers are dead. Collecting young objects is quick, and drops no code. */
  trim(): void {
    const held = getHeapStatistics().external_memory;
    this.least = Math.min(this.least, held);
    if (held - this.least < DEAD_BUFFERS_SHARE * this.memory) return;
    this.collect({ type: 'minor' });
    this.least = Infinity;
  }
}
